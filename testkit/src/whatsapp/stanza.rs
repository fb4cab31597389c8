//! Reading and writing WhatsApp's stanzas.

use whatsapp_rust::{
    Jid, NodeBuilder,
    wacore_binary::{Node, NodeContent},
};

pub const SERVER: &str = "s.whatsapp.net";

pub fn jid(address: &str) -> Jid {
    address.parse().unwrap()
}

pub fn attribute(node: &Node, name: &str) -> String {
    node.attrs.get(name).map(|value| value.as_str().to_string()).unwrap_or_default()
}

pub fn children(node: &Node) -> &[Node] {
    node.children().unwrap_or_default()
}

pub fn child<'a>(node: &'a Node, path: &[&str]) -> Option<&'a Node> {
    node.get_optional_child_by_tag(path)
}

pub fn bytes<'a>(node: &'a Node, path: &[&str]) -> &'a [u8] {
    match child(node, path).and_then(|node| node.content.as_ref()) {
        Some(NodeContent::Bytes(bytes)) => bytes,
        other => panic!("expected bytes at {path:?}, found {other:?}"),
    }
}

pub fn big_endian(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u32::from(byte))
}

pub fn leaf(tag: &'static str, bytes: impl Into<Vec<u8>>) -> Node {
    NodeBuilder::new(tag).bytes(bytes.into()).build()
}

pub fn branch(tag: &'static str, children: impl IntoIterator<Item = Node>) -> Node {
    NodeBuilder::new(tag).children(children).build()
}

pub fn flag(tag: &'static str, name: &'static str, value: impl ToString) -> Node {
    NodeBuilder::new(tag).attr(name, value.to_string()).build()
}

pub fn from_server(tag: &'static str) -> NodeBuilder {
    NodeBuilder::new(tag).attr("from", jid(SERVER))
}
