//! Answers the client's IQs.

use super::{
    OWNER, lid_of,
    phone::number_of,
    server::Server,
    stanza::{SERVER, attribute, branch, child, children, flag, from_server, jid},
};
use whatsapp_rust::{NodeBuilder, wacore_binary::Node};

/// The other member of every group.
const MEMBER: &str = "15550009999";

impl Server {
    pub fn answer(&mut self, iq: &Node) {
        let request = children(iq).first().unwrap_or(iq);
        let reply = |kind| from_server("iq").attr("id", attribute(iq, "id")).attr("type", kind);
        let content = match (&*attribute(iq, "xmlns"), &*request.tag) {
            (_, "pair-device-sign") => return self.countersigned(),
            ("", _) => return,
            ("passive", _) => None,
            ("w:p", _) => {
                self.record.note(|seen| seen.probes += 1);
                None
            }
            ("encrypt", "count") => Some(flag("count", "value", self.mailbox.one_time_keys())),
            ("encrypt", "registration") => {
                self.keys_uploaded(iq);
                None
            }
            ("encrypt", "key") => Some(branch("list", children(request).iter().map(|user| self.bundle(user)))),
            ("usync", _) => {
                let users = child(request, &["list"]).map(children).unwrap_or_default();
                Some(branch("usync", [branch("list", users.iter().map(devices))]))
            }
            ("w:m", _) => {
                let host = [flag("host", "hostname", &self.media_host)];
                Some(NodeBuilder::new("media_conn").attr("auth", "token").attr("ttl", "3600").children(host).build())
            }
            ("w:g2", "query") => Some(group(&attribute(iq, "to"))),
            ("md", "remove-companion-device") => {
                self.link(None);
                None
            }
            ("md", _) if attribute(request, "stage") == "companion_hello" => Some(self.code_requested(request)),
            ("md", _) if attribute(request, "stage") == "companion_finish" => {
                self.write(reply("result").build());
                return self.code_confirmed(request);
            }
            _ => return self.write(reply("error").children([flag("error", "code", 501)]).build()),
        };
        self.write(reply("result").children(content).build());
    }

    fn bundle(&mut self, user: &Node) -> Node {
        let address = jid(&attribute(user, "jid"));
        let keys = self.person(number_of(&address.user)).bundle();
        NodeBuilder::new("user").attr("jid", address).children(keys).build()
    }
}

/// Everyone has one device, their phone.
fn devices(user: &Node) -> Node {
    let address = jid(&attribute(user, "jid"));
    let lid = NodeBuilder::new("lid").attr("val", jid(&format!("{}@lid", lid_of(number_of(&address.user))))).build();
    let devices = branch("devices", [branch("device-list", [flag("device", "id", 0)])]);
    NodeBuilder::new("user").attr("jid", address).children([devices, lid]).build()
}

fn group(address: &str) -> Node {
    let member = |number| NodeBuilder::new("participant").attr("jid", jid(&format!("{number}@{SERVER}"))).build();
    NodeBuilder::new("group")
        .attr("id", jid(address).user.to_string())
        .attr("subject", "Team")
        .attr("addressing_mode", "pn")
        .children([OWNER, MEMBER].map(member))
        .build()
}
