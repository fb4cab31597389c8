//! One person's phone as a Signal endpoint, whose only correspondent is ccr.

use super::stanza::{attribute, big_endian, branch, bytes, leaf};
use futures_util::FutureExt;
use std::collections::HashMap;
use whatsapp_rust::{
    NodeBuilder, async_trait,
    prelude::{MessageField, wa},
    wacore::{
        libsignal::{protocol::*, store::sender_key_name::SenderKeyName},
        messages::{MessageUtils, decode_plaintext, unwrap_device_sent},
    },
    wacore_binary::Node,
};

type Outcome<T> = std::result::Result<T, SignalProtocolError>;

const REGISTRATION: u32 = 7;

pub fn key_pair() -> KeyPair {
    KeyPair::generate(&mut rand::rng())
}

pub fn public_key(bytes: &[u8]) -> PublicKey {
    PublicKey::from_djb_public_key_bytes(bytes).unwrap()
}

fn rng() -> rand::rngs::StdRng {
    rand::make_rng()
}

fn ccr() -> ProtocolAddress {
    ProtocolAddress::new("ccr", 0.into())
}

/// The stores are in memory, so nothing waits.
fn at_once<T>(work: impl Future<Output = Outcome<T>>) -> Outcome<T> {
    work.now_or_never().expect("a store in memory is always ready")
}

pub fn sealed(kind: &str, ciphertext: &[u8]) -> Node {
    NodeBuilder::new("enc").attr("v", "2").attr("type", kind).bytes(ciphertext.to_vec()).build()
}

pub struct Person {
    keys: Keys,
    session: Session,
    groups: SenderKeys,
}

impl Person {
    pub fn new() -> Self {
        let (identity, signed) = (key_pair(), key_pair());
        let signature = identity.private_key.calculate_signature(&signed.public_key.serialize(), &mut rng()).unwrap();
        let keys = Keys { identity, signed, signature: signature.to_vec() };
        Self { keys, session: Session(None), groups: SenderKeys::default() }
    }

    pub fn identity(&self) -> &KeyPair {
        &self.keys.identity
    }

    pub fn forget_ccr(&mut self) {
        (self.session, self.groups) = (Session(None), SenderKeys::default());
    }

    pub fn has_session(&self) -> bool {
        self.session.0.is_some()
    }

    /// What ccr needs to write first.
    pub fn bundle(&self) -> [Node; 4] {
        let Keys { identity, signed, signature } = &self.keys;
        let signed = [
            leaf("id", [0, 0, 1]),
            leaf("value", signed.public_key.public_key_bytes()),
            leaf("signature", &**signature),
        ];
        [
            leaf("registration", REGISTRATION.to_be_bytes()),
            leaf("type", [5]),
            leaf("identity", identity.public_key.public_key_bytes()),
            branch("skey", signed),
        ]
    }

    /// The part of a receipt that asks for `id` again, in a new session.
    pub fn retry(&self, id: &str) -> [Node; 3] {
        let [registration, kind, identity, signed] = self.bundle();
        let one_time =
            branch("key", [leaf("id", [0, 0, 1]), leaf("value", self.keys.signed.public_key.public_key_bytes())]);
        let retry = NodeBuilder::new("retry").attr("v", "1").attr("count", "2").attr("id", id).build();
        [retry, registration, branch("keys", [kind, identity, one_time, signed])]
    }

    /// Starts a session from the keys that ccr uploaded.
    pub fn meet(&mut self, upload: &Node, one_time: Option<&Node>) {
        let bundle = PreKeyBundle::new(
            big_endian(bytes(upload, &["registration"])),
            0.into(),
            one_time.map(|key| (big_endian(bytes(key, &["id"])).into(), public_key(bytes(key, &["value"])))),
            big_endian(bytes(upload, &["skey", "id"])).into(),
            public_key(bytes(upload, &["skey", "value"])),
            bytes(upload, &["skey", "signature"]).to_vec(),
            IdentityKey::new(public_key(bytes(upload, &["identity"]))),
        );
        let Self { session, keys, .. } = self;
        at_once(process_prekey_bundle(&ccr(), session, keys, &bundle.unwrap(), &mut rng(), UsePQRatchet::No)).unwrap();
    }

    pub fn encrypt(&mut self, message: &wa::Message) -> Node {
        let padded = MessageUtils::encode_and_pad(message);
        let ciphertext = at_once(message_encrypt(&padded, &ccr(), &mut self.session, &mut self.keys)).unwrap();
        let first = matches!(ciphertext, CiphertextMessage::PreKeySignalMessage(_));
        sealed(if first { "pkmsg" } else { "msg" }, ciphertext.serialize())
    }

    /// The sender key, and the message under it.
    pub fn encrypt_for_group(&mut self, group: &str, message: &wa::Message) -> Vec<Node> {
        let name = SenderKeyName::from_parts(group, "self");
        let key = at_once(create_sender_key_distribution_message(&name, &mut self.groups, &mut rng())).unwrap();
        let sender_key_distribution_message = MessageField::some(wa::message::SenderKeyDistributionMessage {
            group_id: Some(group.into()),
            axolotl_sender_key_distribution_message: Some(key.serialized().to_vec()),
        });
        let padded = MessageUtils::encode_and_pad(message);
        let ciphertext = at_once(group_encrypt(&mut self.groups, &name, &padded, &mut rng())).unwrap();
        let key = self.encrypt(&wa::Message { sender_key_distribution_message, ..Default::default() });
        vec![key, sealed("skmsg", ciphertext.serialized())]
    }

    /// Reads an `enc` node of a stanza that ccr addressed to `chat`, and keeps any sender key in it.
    pub fn decrypt(&mut self, chat: &str, enc: &Node) -> Outcome<wa::Message> {
        let (name, ciphertext) = (SenderKeyName::from_parts(chat, "ccr"), bytes(enc, &[]));
        let padded = match &*attribute(enc, "type") {
            "skmsg" => at_once(group_decrypt(ciphertext, &mut self.groups, &name))?,
            "pkmsg" => self.open(&CiphertextMessage::PreKeySignalMessage(ciphertext.try_into()?))?,
            _ => self.open(&CiphertextMessage::SignalMessage(ciphertext.try_into()?))?,
        };
        let message = unwrap_device_sent(decode_plaintext(&padded, 2).unwrap());
        let key = message.sender_key_distribution_message.as_option();
        if let Some(key) = key.and_then(|key| key.axolotl_sender_key_distribution_message.as_deref()) {
            at_once(process_sender_key_distribution_message(&name, &key.try_into()?, &mut self.groups))?;
        }
        Ok(message)
    }

    fn open(&mut self, ciphertext: &CiphertextMessage) -> Outcome<Vec<u8>> {
        let (signed, Self { session, keys, .. }) = (self.keys.clone(), self);
        let (from, one_time, rng) = (ccr(), &mut signed.clone(), &mut rng());
        Ok(at_once(message_decrypt(ciphertext, &from, session, keys, one_time, &signed, rng, UsePQRatchet::No))?
            .plaintext)
    }
}

struct Session(Option<SessionRecord>);

#[async_trait]
impl SessionStore for Session {
    async fn load_session(&self, _: &ProtocolAddress) -> Outcome<Option<SessionRecord>> {
        Ok(self.0.clone())
    }

    async fn has_session(&self, _: &ProtocolAddress) -> Outcome<bool> {
        Ok(self.0.is_some())
    }

    async fn store_session(&mut self, _: &ProtocolAddress, record: SessionRecord) -> Outcome<()> {
        self.0 = Some(record);
        Ok(())
    }
}

#[derive(Clone)]
struct Keys {
    identity: KeyPair,
    signed: KeyPair,
    signature: Vec<u8>,
}

#[async_trait]
impl IdentityKeyStore for Keys {
    async fn get_identity_key_pair(&self) -> Outcome<IdentityKeyPair> {
        Ok(IdentityKeyPair::new(IdentityKey::new(self.identity.public_key), self.identity.private_key.clone()))
    }

    async fn get_local_registration_id(&self) -> Outcome<u32> {
        Ok(REGISTRATION)
    }

    async fn save_identity(&mut self, _: &ProtocolAddress, _: &IdentityKey) -> Outcome<IdentityChange> {
        Ok(IdentityChange::NewOrUnchanged)
    }

    async fn is_trusted_identity(&self, _: &ProtocolAddress, _: &IdentityKey, _: Direction) -> Outcome<bool> {
        Ok(true)
    }

    async fn get_identity(&self, _: &ProtocolAddress) -> Outcome<Option<IdentityKey>> {
        Ok(None)
    }
}

#[async_trait]
impl SignedPreKeyStore for Keys {
    async fn get_signed_pre_key(&self, id: SignedPreKeyId) -> Outcome<SignedPreKeyRecord> {
        Ok(SignedPreKeyRecord::new(id, Timestamp::from_epoch_millis(0), &self.signed, &self.signature))
    }

    async fn save_signed_pre_key(&mut self, _: SignedPreKeyId, _: &SignedPreKeyRecord) -> Outcome<()> {
        Ok(())
    }
}

/// The signed key stands in for every one-time key.
#[async_trait]
impl PreKeyStore for Keys {
    async fn get_pre_key(&self, id: PreKeyId) -> Outcome<PreKeyRecord> {
        Ok(PreKeyRecord::new(id, &self.signed))
    }

    async fn save_pre_key(&mut self, _: PreKeyId, _: &PreKeyRecord) -> Outcome<()> {
        Ok(())
    }

    async fn remove_pre_key(&mut self, _: PreKeyId) -> Outcome<()> {
        Ok(())
    }
}

#[derive(Default)]
struct SenderKeys(HashMap<String, SenderKeyRecord>);

#[async_trait]
impl SenderKeyStore for SenderKeys {
    async fn store_sender_key(&mut self, name: &SenderKeyName, record: SenderKeyRecord) -> Outcome<()> {
        self.0.insert(name.cache_key().into(), record);
        Ok(())
    }

    async fn load_sender_key(&self, name: &SenderKeyName) -> Outcome<Option<SenderKeyRecord>> {
        Ok(self.0.get(name.cache_key()).cloned())
    }
}
