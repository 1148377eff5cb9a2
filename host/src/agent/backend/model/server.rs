//! Where a model is, how it is spoken to, and with which key.

use std::time::Duration;

use anyhow::Context;
use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ChatRequest, ChatStream, StreamEnd};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ModelSpec, ServiceTarget};
use reqwest::Url;

use super::cache::Caching;
use crate::agent::config::{AgentSettings, Provider};
use crate::policy::{Network, Policy};
use crate::secrets::Secrets;
use crate::{Error, Result};

const CONNECT_LIMIT: Duration = Duration::from_secs(15);
/// How long a server may be silent. A local one reads a long prompt for minutes.
const SILENCE_LIMIT: Duration = Duration::from_secs(10 * 60);

pub struct ModelServer {
    client: Client,
    model: ModelIden,
    /// Absent for the provider's own address.
    base_url: Option<Url>,
    key: String,
    pub login_fix: String,
    pub context_tokens: Option<u32>,
}

impl ModelServer {
    pub fn new(
        provider: &str,
        name: &str,
        settings: &AgentSettings,
        secrets: &Secrets,
    ) -> Result<Self> {
        let mut configured = settings.providers.iter();
        let found = configured.find(|(known, _)| known.eq_ignore_ascii_case(provider));
        let Provider { api, base_url, key_env, context_tokens } =
            found.map(|(_, found)| found.clone()).unwrap_or_default();
        let base_url = base_url.or(settings.base_url.clone());
        let format = api.as_deref().unwrap_or(provider);
        let kind = wire_format(format, name, api.is_none(), base_url.is_some())?;
        // A provider's key goes to no server that merely speaks its format under another name.
        let usual = built_in(provider).and_then(|kind| kind.default_key_env_name());
        let is_optional = key_env.is_none() && base_url.is_some();
        let variable = key_env.or(usual.map(Into::into));
        let key = variable.as_ref().and_then(|name| std::env::var(name).ok()).unwrap_or_default();
        let login_fix = match &variable {
            Some(variable) if key.trim().is_empty() && !is_optional => {
                let model = format!("model:{provider}/{name}");
                return Err(Error::Unavailable(format!("`{model}` needs a key; set {variable}")));
            }
            Some(variable) => format!("set {variable} to a valid key, then resume the run"),
            None => format!("name the key's variable as `key_env` under [providers.{provider}]"),
        };
        if !key.trim().bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::Invalid(format!(
                "the key has a space or a stray letter; {login_fix}"
            )));
        }
        secrets.add(&key);
        Ok(Self {
            client: client()?,
            model: ModelIden::new(kind, name),
            base_url: base_url.map(|url| parse_url(&url, kind)).transpose()?,
            key: key.trim().to_owned(),
            login_fix,
            context_tokens,
        })
    }

    pub async fn send(&self, request: ChatRequest) -> genai::Result<ChatStream> {
        let target = ModelSpec::Target(self.target().await?);
        let options = self.caching().options();
        Ok(self.client.exec_chat_stream(target, request, options.as_ref()).await?.stream)
    }

    async fn target(&self) -> genai::Result<ServiceTarget> {
        let mut target = self.client.resolve_service_target(self.model.clone()).await?;
        // Servers that need no key still expect the header to have a value.
        target.auth = AuthData::from_single(if self.key.is_empty() { "none" } else { &self.key });
        if let Some(url) = &self.base_url {
            target.endpoint = Endpoint::from_owned(url.as_str());
        }
        Ok(target)
    }

    /// The host calls on an agent's behalf, so it may go only where an agent may.
    pub async fn require_allowed(&self, policy: &Policy) -> Result<()> {
        let target = self.target().await.map_err(anyhow::Error::new)?;
        let url = Url::parse(target.endpoint.base_url()).map_err(anyhow::Error::new)?;
        let (host, port) = url.host_str().zip(url.port_or_known_default()).unwrap_or_default();
        let wanted = format!("{host}:{port}")
            .parse()
            .map_or(Network::All, |host| Network::Hosts(vec![host]));
        let (network, added) = (policy.process.agent_network(), policy.process.hosts.clone());
        if *network == Network::Default
            || network.covers(&wanted)
            || Network::Hosts(added).covers(&wanted)
        {
            return Ok(());
        }
        Err(Error::Unavailable(format!(
            "the policy keeps agents from the model's server; to allow it, add \"{host}:{port}\" \
             to `agent_network` under [process]"
        )))
    }

    pub fn name(&self) -> String {
        self.model.model_name.to_string()
    }

    pub fn caching(&self) -> Caching {
        Caching::of(self.model.adapter_kind, &self.name(), self.base_url.as_ref())
    }

    /// Whether it refuses a thought once anything before that has changed. Others require theirs.
    pub fn binds_thoughts(&self) -> bool {
        self.model.adapter_kind == AdapterKind::Anthropic || self.name().contains("claude")
    }

    /// Gemini's stream has no last event, so a cut one differs only in giving no reason to stop.
    pub fn is_whole(&self, end: &StreamEnd) -> bool {
        end.captured_stop_reason.is_some() || self.model.adapter_kind != AdapterKind::Gemini
    }

    pub fn unreachable(&self, cause: &str) -> Error {
        let place = self.base_url.as_ref().map_or(self.model.adapter_kind.as_str(), Url::as_str);
        Error::Unavailable(format!(
            "cannot reach the model `{}` at {place} ({cause}); check its name, the address and \
             that the server is up, then resume the run",
            self.model.model_name
        ))
    }
}

fn built_in(name: &str) -> Option<AdapterKind> {
    AdapterKind::from_lower_str(match name {
        "google" => "gemini",
        "openrouter" => "open_router",
        other => other,
    })
}

/// `api` names the format, or `is_provider` and so may be any name for a server of one's own.
fn wire_format(api: &str, model: &str, is_provider: bool, has_url: bool) -> Result<AdapterKind> {
    match built_in(&api.to_lowercase()) {
        // OpenAI's newer models take tools only through its Responses API.
        Some(AdapterKind::OpenAI) if !has_url => Ok(match AdapterKind::from_model(model) {
            Ok(AdapterKind::OpenAIResp) => AdapterKind::OpenAIResp,
            _ => AdapterKind::OpenAI,
        }),
        Some(kind) => Ok(kind),
        None if is_provider && has_url => Ok(AdapterKind::OpenAI),
        None => Err(Error::Invalid(format!(
            "`{api}` is not a known provider; use openai, anthropic, gemini, openrouter or \
             ollama, or give the address of an OpenAI-compatible server with --base-url"
        ))),
    }
}

/// Takes an address with or without its version and its last slash.
fn parse_url(text: &str, kind: AdapterKind) -> Result<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or_else(|| {
        Error::Invalid(format!("the base URL `{text}` is not like http://localhost:8080/v1"))
    })?;
    if !url.username().is_empty() || url.password().is_some() {
        let cause = "the base URL holds a login, which would be stored with the run";
        return Err(Error::Invalid(format!("{cause}; pass the key in a variable")));
    }
    let path = match (url.path().trim_end_matches('/'), kind) {
        ("", AdapterKind::Gemini) => "/v1beta",
        ("", AdapterKind::Ollama) => "",
        ("", _) => "/v1",
        (path, _) => path,
    };
    url.set_path(&format!("{path}/"));
    Ok(url)
}

fn client() -> Result<Client> {
    // It fails only if an embedder has chosen a provider already, which is as good.
    #[expect(deprecated, reason = "the other provider adds minutes of C to every build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A redirect would carry the key's header to another host.
    let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    let http = http.connect_timeout(CONNECT_LIMIT).read_timeout(SILENCE_LIMIT).build();
    let options = (ChatOptions::default())
        .with_capture_usage(true)
        .with_capture_content(true)
        .with_capture_reasoning_content(true)
        .with_capture_tool_calls(true);
    let http = http.context("cannot set up HTTPS; install the system's root certificates")?;
    let client = Client::builder().with_reqwest(http).with_chat_options(options).build();
    Ok(client.context("cannot set up the model client")?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_completed_for_its_format() {
        for (typed, kind, meant) in [
            ("http://host:80", AdapterKind::OpenAI, "http://host/v1/"),
            (" https://host/api/v2 ", AdapterKind::Anthropic, "https://host/api/v2/"),
            ("http://host/", AdapterKind::Gemini, "http://host/v1beta/"),
        ] {
            assert_eq!(parse_url(typed, kind).unwrap().as_str(), meant);
        }
        for bad in ["localhost:8080", "http://me:secret@host"] {
            assert!(
                !parse_url(bad, AdapterKind::OpenAI).unwrap_err().to_string().contains("secret")
            );
        }
    }

    #[test]
    fn only_openai_itself_gets_its_responses_format() {
        assert_eq!(wire_format("openai", "gpt-5", true, false).unwrap(), AdapterKind::OpenAIResp);
        assert_eq!(wire_format("openai", "gpt-5", true, true).unwrap(), AdapterKind::OpenAI);
        assert_eq!(wire_format("mine", "m", true, true).unwrap(), AdapterKind::OpenAI);
        assert!(wire_format("mine", "m", true, false).is_err());
        assert!(wire_format("opneai", "m", false, true).is_err());
    }
}
