//! What providers need to cache a conversation, and to accept one that was shortened.

use super::server::Server;
use crate::support::{Project, Value, json};

/// The bodies of a phase's two requests to `model`.
fn requests_to(model: &str) -> Vec<Value> {
    let mut project = Project::with_a_study();
    let server = Server::start(&mut project, json!({ "work": [{ "calls": [["list", {}]] }] }));
    project.run_once(&server.flags(model), 0);
    server.requests().iter().map(|request| request["body"].clone()).collect()
}

#[test]
fn openai_is_left_to_cache_the_growing_history() {
    let modes = |model| {
        Vec::from_iter(
            requests_to(model).iter().map(|it| it["prompt_cache_options"]["mode"].clone()),
        )
    };
    assert_eq!(modes("model:openai/gpt-5.6"), ["implicit", "implicit"]);
    assert_eq!(modes("model:openai/gpt-5.5"), [Value::Null, Value::Null]);
}

#[test]
fn a_thought_goes_back_only_while_all_before_it_is_unchanged() {
    let mut project = Project::with_a_study();
    project.commit(&[("long", &"a line of text\n".repeat(2000))]);
    project.configure("[providers.anthropic]\ncontext_tokens = 16000");
    let steps = vec![json!({ "calls": [["read", { "path": "long" }]] }); 12];
    let server = Server::start(&mut project, json!({ "work": steps, "thinks": true }));
    project.run_once(&server.flags("model:anthropic/m"), 0);

    let bodies = Vec::from_iter(server.requests().iter().map(|it| it["body"].to_string()));
    let thoughts = |body: &String| body.matches(r#""type":"thinking""#).count();
    let shortened = bodies.iter().position(|body| body.contains("old result was dropped")).unwrap();
    assert_eq!(thoughts(&bodies[shortened - 1]), shortened - 1);
    // Only the first answer has nothing before it that has changed.
    assert_eq!([&bodies[shortened], &bodies[shortened + 1]].map(thoughts), [1, 2]);
}
