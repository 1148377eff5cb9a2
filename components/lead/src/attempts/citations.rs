//! A synthesis cites its inputs, and nothing else.

use deepwork_proof::excerpt::list;
use deepwork_sdk::jobs::Input;
use serde_json::Value;

pub fn check(result: &Value, inputs: &[Input]) -> Result<(), String> {
    let report = result["report"].as_str().filter(|report| !report.trim().is_empty());
    let report = report.ok_or("`result.report` must hold the report as text")?;
    let keys = || list(inputs.iter().map(|input| input.key.to_string()));
    let bracketed = report.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
    let cited: Vec<&str> = bracketed
        .flat_map(|inside| inside.split([',', ';', ' ']))
        .filter(|word| is_key(word))
        .collect();
    let is_input =
        |key: &str| inputs.iter().any(|input| input.key.to_string().eq_ignore_ascii_case(key));
    let strays: Vec<&str> = cited.iter().copied().filter(|key| !is_input(key)).collect();
    if cited.is_empty() {
        Err(format!(
            "the report cites no ticket; end each claim with one of {} in square brackets",
            keys()
        ))
    } else if !strays.is_empty() {
        Err(format!("the report cites {}, but its inputs are {}", list(strays), keys()))
    } else {
        Ok(())
    }
}

fn is_key(word: &str) -> bool {
    word.split_once('-').is_some_and(|(board, number)| {
        board.eq_ignore_ascii_case("KAN") && number.parse::<u64>().is_ok()
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_report_that_cites_its_inputs_holds() {
        let inputs =
            ["KAN-2", "KAN-3"].map(|key| Input { key: key.parse().unwrap(), ..Input::default() });
        let fault = |report: Value| check(&json!({ "report": report }), &inputs).err();
        assert_eq!(fault(json!("Both read [UTF-8] [kan-2, KAN-3].")), None);
        assert!(fault(json!("Fine [KAN-2] [KAN-30].")).unwrap().contains("cites KAN-30,"));
        assert!(fault(json!("Fine, says KAN-2.")).unwrap().contains("cites no ticket"));
        assert!(fault(json!(null)).unwrap().contains("`result.report`"));
    }
}
