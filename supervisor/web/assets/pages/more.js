// The sections that do not fit in a phone's bar.

import { h } from "../dom.js";
import { heading, meta, rowLink } from "../parts/layout.js";
import { sections } from "../sections.js";

const row = ({ path, label, about }) => rowLink(`#/${path}`, [h("strong", label), meta(about)]);
const view = () => [heading("More"), h("div.card.rows", sections().filter(({ primary }) => !primary).map(row))];

export const morePage = () => ({ title: "More", section: "more", view });
