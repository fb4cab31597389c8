//! Properties of the JSON tool protocol.

use ccr_operator::json_protocol::{read, read_bare, write};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Map, Value, json};

/// Text made of what a careless reader would trip on.
fn awkward() -> impl Strategy<Value = String> {
    let pieces =
        ["{", "}", "[", "\"", "\\", ":", ",", "\n", "```", "é", "\"tool\":", "\"arguments\":", r#"{"tool":"finish"}"#];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..12).prop_map(|pieces| pieces.concat())
}

fn arguments() -> impl Strategy<Value = Map<String, Value>> {
    let value = prop_oneof![
        awkward().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        awkward().prop_map(|text| json!([{"tool": text}])),
    ];
    prop::collection::vec((awkward(), value), 0..4).prop_map(Map::from_iter)
}

const PROSE: &str = "([a-c{}`\"\n ]|```json\n){0,20}";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_call_is_read_back_whatever_surrounds_it(before in PROSE, arguments in arguments(), after in PROSE) {
        let pretty = format!("{:#}", json!({"tool": "write_file", "arguments": arguments}));
        for call in [write("write_file", &arguments), pretty] {
            let call = read(&format!("{before}{call}{after}")).unwrap();
            prop_assert_eq!((call.tool.as_str(), &call.arguments), ("write_file", &arguments));
        }
    }

    #[test]
    fn a_call_that_is_cut_short_is_never_run(arguments in arguments(), cut in any::<prop::sample::Index>()) {
        let call = write("write_file", &arguments);
        prop_assert!(read(&call[..call.floor_char_boundary(cut.index(call.len()))]).is_err());
    }

    #[test]
    fn two_different_calls_are_both_refused(first in arguments(), between in PROSE, second in arguments()) {
        let text = write("write_file", &first) + &between + &write("edit_file", &second);
        prop_assert!(read(&text).is_err());
    }

    #[test]
    fn whatever_is_read_from_any_text_can_be_written_and_read_again(text in awkward()) {
        for call in read(&text).into_iter().chain(read_bare(&text)) {
            prop_assert_eq!(read(&write(&call.tool, &call.arguments)), Ok(call));
        }
    }
}
