// Pairing a phone, by QR or by code.

import { call } from "../api.js";
import { h } from "../dom.js";
import { button, field, form, submit, text } from "../parts/controls.js";
import { card, empty, heading, notice } from "../parts/layout.js";
import { state } from "../state.js";

/** The light margin that scanners need, in modules. */
const QUIET_ZONE = 4;

export const needsPairing = (link) => ["unpaired", "logged_out"].includes(link.state) || (link.state !== "off" && !link.number);

function qr(rows) {
  const side = rows.length + 2 * QUIET_ZONE;
  const dark = rows.flatMap((row, y) => [...row.matchAll(/1+/g)].map((run) => `M${run.index} ${y}h${run[0].length}v1H${run.index}z`));
  const props = { viewBox: `${-QUIET_ZONE} ${-QUIET_ZONE} ${side} ${side}`, role: "img", "aria-label": "Pairing QR code" };
  return h("svg.qr", props, h("path", { d: dark.join("") }));
}

async function start(phone) {
  state.pairing = { step: "asked" };
  try {
    await call("login", { phone });
  } catch (error) {
    state.pairing = null;
    throw error;
  }
}

function choices({ step, modules, code, why }) {
  const steps = (last) => h("ol.instructions", ["Open WhatsApp on the phone.", "Go to Linked devices, then Link a device.", last].map((words) => h("li", words)));
  return [
    step === "failed" && notice("bad", why),
    step === "asked" && notice("info", "Asking WhatsApp…"),
    h(
      "div.columns",
      card(
        "Scan a QR code",
        steps("Point the phone at the code."),
        modules ? qr(modules) : button("Show QR code", () => start(null), { class: "primary" }),
      ),
      card(
        "On the same phone? Type a code",
        steps("Choose to link with a phone number instead, and type the code."),
        code && h("output.pairing-code", { "aria-label": "Pairing code" }, code),
        form(
          "Pair by code",
          (values) => start(text(values, "phone")),
          field("WhatsApp number", "phone", { type: "tel", required: true, autocomplete: "tel", hint: "With its country code, like +1 555 000 2222." }),
          submit("Get a code", { class: "plain" }),
        ),
      ),
    ),
  ];
}

function view() {
  const { link } = state.status;
  // The status decides, since the last event is missed while the user is over in WhatsApp.
  if (!needsPairing(link)) state.pairing = null;
  const help = ["Send ", h("code", "/ccr help"), " to yourself on WhatsApp to begin."];
  const settled = link.state === "off"
    ? empty("offline", "WhatsApp is turned off", "Change whatsapp.transport in the settings, then restart the link.")
    : empty("good", `Paired with ${link.number}`, help);
  return [heading("Pair a phone", { back: "#/" }), needsPairing(link) ? choices(state.pairing ?? {}) : h("div.card", settled)];
}

export const pairPage = () => ({ title: "Pair a phone", section: "", role: "admin", view });
