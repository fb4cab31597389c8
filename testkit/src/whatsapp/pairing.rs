//! The phone's side of linking a device.

use super::{
    Fault, OWNER, lid_of,
    phone::lock,
    post::fresh_id,
    server::{DEVICE, Server},
    signal::{key_pair, public_key},
    stanza::{SERVER, branch, bytes, flag, from_server, jid, leaf},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use std::sync::Mutex;
use whatsapp_rust::{
    NodeBuilder,
    buffa::Message as _,
    prelude::wa,
    wacore::{crypto::hkdf_sha256_into, libsignal::crypto::aes_256_gcm_decrypt, pair_code::PairCodeUtils},
    wacore_binary::Node,
};

const REFERENCE: &str = "2@loopback";

/// A client that wants to be linked.
pub struct Suitor {
    client_key: Vec<u8>,
    /// Its ephemeral key, wrapped with the code that it shows.
    wrapped_key: Vec<u8>,
    ephemeral_secret: Vec<u8>,
}

fn derive(secret: &[u8], salt: Option<&[u8]>, purpose: &str) -> [u8; 32] {
    let mut key = [0; 32];
    hkdf_sha256_into(secret, salt, purpose.as_bytes(), &mut key).unwrap();
    key
}

impl Server {
    fn ask(&self, request: Node) {
        let iq = from_server("iq").attr("type", "set").attr("id", fresh_id()).attr("xmlns", "md");
        self.write(iq.children([request]).build());
    }

    fn notify(&self, kind: &str, content: Node) {
        self.write(from_server("notification").attr("type", kind).attr("id", fresh_id()).children([content]).build());
    }

    fn suitor(&mut self) -> &mut Suitor {
        self.suitor.as_mut().expect("no client is waiting to be linked")
    }

    pub fn invite(&mut self, client_key: Vec<u8>) {
        self.suitor = Some(Suitor { client_key, wrapped_key: Vec::new(), ephemeral_secret: Vec::new() });
        self.ask(branch("pair-device", (0..6).map(|index| leaf("ref", format!("{REFERENCE}{index}")))));
    }

    pub fn scan(&mut self, qr: &str) {
        let field = |index| BASE64_STANDARD.decode(qr.split(',').nth(index).expect("not a pairing QR")).unwrap();
        assert_eq!(field(1), self.suitor().client_key, "the QR is from an earlier connection");
        self.accept(&field(2), &field(3));
    }

    pub fn code_requested(&mut self, request: &Node) -> Node {
        self.suitor().wrapped_key = bytes(request, &["link_code_pairing_wrapped_companion_ephemeral_pub"]).into();
        branch("link_code_companion_reg", [leaf("link_code_pairing_ref", REFERENCE)])
    }

    /// Stretching the code is slow, so the server stays free to answer pings meanwhile.
    pub fn enter_code(server: &Mutex<Self>, code: &str) {
        let (code, ours, wrapped_key) = (code.replace('-', ""), key_pair(), lock(server).suitor().wrapped_key.clone());
        let theirs = PairCodeUtils::decrypt_primary_ephemeral_pub(&wrapped_key, &code).unwrap();
        let wrapped =
            PairCodeUtils::encrypt_ephemeral_pub(ours.public_key.public_key_bytes().try_into().unwrap(), &code);
        let mut server = lock(server);
        server.suitor().ephemeral_secret = ours.private_key.calculate_agreement(&public_key(&theirs)).unwrap().into();
        let hello = NodeBuilder::new("link_code_companion_reg").attr("stage", "primary_hello").children([
            leaf("link_code_pairing_wrapped_primary_ephemeral_pub", wrapped),
            leaf("primary_identity_pub", server.person(OWNER).identity().public_key.public_key_bytes()),
            leaf("link_code_pairing_ref", REFERENCE),
        ]);
        server.notify("link_code_companion_reg", hello.build());
    }

    /// A wrong code gives a bundle that does not open, and no pairing.
    pub fn code_confirmed(&mut self, request: &Node) {
        let (salt, rest) = bytes(request, &["link_code_pairing_wrapped_key_bundle"]).split_at(32);
        let (nonce, sealed) = rest.split_first_chunk().unwrap();
        let ephemeral_secret = self.suitor().ephemeral_secret.clone();
        let key = derive(&ephemeral_secret, Some(salt), "link_code_pairing_key_bundle_encryption_key");
        let mut bundle = Vec::new();
        if aes_256_gcm_decrypt(&key, nonce, b"", sealed, &mut bundle).is_ok() {
            let (identity, random) = (&bundle[..32], &bundle[64..]);
            let shared = self.person(OWNER).identity().private_key.calculate_agreement(&public_key(identity)).unwrap();
            self.accept(identity, &derive(&[&ephemeral_secret, &shared[..], random].concat(), None, "adv_secret"));
        }
    }

    fn accept(&mut self, identity: &[u8], secret: &[u8]) {
        if self.take_fault(Fault::Passkey) {
            return self.notify("passkey_prologue_request", leaf("passkey_request_options", "{}"));
        }
        let account = self.person(OWNER).identity().clone();
        let details =
            wa::ADVDeviceIdentity { raw_id: Some(1), timestamp: Some(1), key_index: Some(1), ..Default::default() }
                .encode_to_vec();
        let signature =
            account.private_key.calculate_signature(&[&[6, 0], &*details, identity].concat(), &mut rand::rng());
        let signed = wa::ADVSignedDeviceIdentity {
            details: Some(details),
            account_signature_key: Some(account.public_key.public_key_bytes().to_vec()),
            account_signature: Some(signature.unwrap().to_vec()),
            ..Default::default()
        }
        .encode_to_vec();
        let mac = Hmac::<sha2::Sha256>::new_from_slice(secret).unwrap().chain_update(&signed).finalize().into_bytes();
        let sealed =
            wa::ADVSignedDeviceIdentityHMAC { details: Some(signed), hmac: Some(mac.to_vec()), ..Default::default() };
        let device = NodeBuilder::new("device")
            .attr("jid", jid(&format!("{OWNER}:{DEVICE}@{SERVER}")))
            .attr("lid", jid(&format!("{}:{DEVICE}@lid", lid_of(OWNER))));
        let parts =
            [leaf("device-identity", sealed.encode_to_vec()), flag("platform", "name", "android"), device.build()];
        self.ask(branch("pair-success", parts));
    }

    /// The client has countersigned. It is told to connect again, and log in.
    pub fn countersigned(&mut self) {
        let client_key = self.suitor.take().map(|suitor| suitor.client_key);
        self.link(client_key);
        self.write(flag("stream:error", "code", 515));
        self.cut();
    }
}
