//! The hosts that an agent's own settings lead it to.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::agent::config::{HomeFile, OPENCODE_CATALOGUE, Preset};
use crate::policy::HostPattern;
use crate::sandbox::over_https;

/// The clouds that resell models. Each variable's value takes the place of `{}`.
const CLOUDS: &[(&[&str], &[&str])] = &[
    (
        &["AWS_REGION"],
        &[
            "bedrock-runtime.{}.amazonaws.com",
            "bedrock.{}.amazonaws.com",
            "sts.{}.amazonaws.com",
            "bedrock-mantle.{}.api.aws",
            "aws-external-anthropic.{}.api.aws",
        ],
    ),
    (
        &["CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION"],
        &[
            "{}-aiplatform.googleapis.com",
            "aiplatform.{}.rep.googleapis.com",
            "aiplatform.googleapis.com",
            "oauth2.googleapis.com",
        ],
    ),
    (
        &["ANTHROPIC_FOUNDRY_RESOURCE", "AZURE_RESOURCE_NAME"],
        &["{}.services.ai.azure.com", "{}.openai.azure.com"],
    ),
];

/// opencode's best-known providers: the id, the variable with its key, and its hosts. Its own
/// catalogue has the others.
const PROVIDERS: &[(&str, &str, &[&str])] = &[
    ("anthropic", "ANTHROPIC_API_KEY", &["api.anthropic.com"]),
    ("cerebras", "CEREBRAS_API_KEY", &["api.cerebras.ai"]),
    ("deepseek", "DEEPSEEK_API_KEY", &["api.deepseek.com"]),
    ("github-copilot", "GITHUB_TOKEN", &["api.githubcopilot.com"]),
    ("google", "GEMINI_API_KEY", &["generativelanguage.googleapis.com"]),
    ("groq", "GROQ_API_KEY", &["api.groq.com"]),
    ("mistral", "MISTRAL_API_KEY", &["api.mistral.ai"]),
    ("openai", "OPENAI_API_KEY", &["api.openai.com", "chatgpt.com", "auth.openai.com"]),
    ("openrouter", "OPENROUTER_API_KEY", &["openrouter.ai"]),
    ("togetherai", "TOGETHER_API_KEY", &["api.together.xyz"]),
    ("vercel", "AI_GATEWAY_API_KEY", &["ai-gateway.vercel.sh"]),
    ("xai", "XAI_API_KEY", &["api.x.ai", "auth.x.ai"]),
];

/// A setting such as `base_url`, `baseURL` or `ANTHROPIC_BASE_URL`, outside a comment.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    crate::text::pattern(r#"(?i)(?:url|endpoint|\bapi|host)["']?\s*[=:]\s*["']([^"']+)"#)
});

/// What `preset` reaches when it starts with these `variables` and `args`.
pub fn of(preset: &Preset, variables: &[(String, String)], args: &[String]) -> Vec<HostPattern> {
    let settings = preset.settings.iter().filter(|file| !file.is_prose());
    let mut texts: Vec<_> = settings.filter_map(HomeFile::text).map(in_force).collect();
    let mut variables: BTreeMap<_, _> = variables.iter().cloned().collect();
    for json in texts.iter().filter_map(|text| serde_json::from_str::<Value>(text).ok()) {
        let set = json["env"].as_object().into_iter().flatten();
        variables
            .extend(set.filter_map(|(name, it)| Some((name.clone(), it.as_str()?.to_owned()))));
    }
    let mut hosts: Vec<_> = over_https(preset.hosts).collect();
    let named = texts.iter().flat_map(|text| ADDRESS.captures_iter(text));
    hosts.extend(named.flat_map(|setting| HostPattern::in_urls(&setting[1])));
    hosts.extend(HostPattern::in_urls(&args.join(" ")));
    for (names, patterns) in CLOUDS {
        for value in names.iter().filter_map(|name| variables.get(*name)) {
            let names = patterns.iter().map(|name| format!("{}:443", name.replace("{}", value)));
            hosts.extend(names.flat_map(|name| name.parse()));
        }
    }
    if preset.has_many_providers {
        texts.extend(preset.logins.iter().filter_map(HomeFile::text));
        texts.extend(variables.values().cloned());
        hosts.extend(of_providers(&texts.concat(), &variables));
    }
    hosts
}

/// Settings without their comments. Claude Code's also hold its history, and other projects'.
fn in_force(text: String) -> String {
    match serde_json::from_str::<Value>(&text) {
        Ok(Value::Object(mut settings)) => {
            settings.retain(|key, _| key != "projects" && !key.starts_with("cached"));
            Value::Object(settings).to_string()
        }
        _ => {
            let is_comment = |line: &str| line.starts_with('#') || line.starts_with("//");
            text.split_inclusive('\n').filter(|line| !is_comment(line.trim_start())).collect()
        }
    }
}

/// The hosts of the providers that `settings` name, or whose key is among `variables`.
fn of_providers(settings: &str, variables: &BTreeMap<String, String>) -> Vec<HostPattern> {
    let is_used = |id: &str, key: &str| {
        let is_named =
            [format!("\"{id}\""), format!("\"{id}/")].iter().any(|it| settings.contains(it));
        is_named || variables.contains_key(key)
    };
    let known = PROVIDERS.iter().filter(|(id, key, _)| is_used(id, key));
    let mut hosts: Vec<_> = known.flat_map(|(.., hosts)| over_https(hosts)).collect();
    let catalogue: Value =
        serde_json::from_str(&OPENCODE_CATALOGUE.text().unwrap_or_default()).unwrap_or_default();
    for (id, provider) in catalogue.as_object().into_iter().flatten() {
        if is_used(id, provider["env"][0].as_str().unwrap_or_default()) {
            hosts.extend(HostPattern::in_urls(provider["api"].as_str().unwrap_or_default()));
        }
    }
    hosts
}
