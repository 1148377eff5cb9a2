"""For try_agents.py: made-up logins that lead each program to the scripted server, and providers' faults."""

import base64
import json
import time
from typing import Any

Json = dict[str, Any]
Setup = tuple[dict[str, str], dict[str, str]]
FAR = 4_000_000_000


def jwt(claims: Json) -> str:
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims, "unsigned"))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


ACCOUNT = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "made-up", "chatgpt_user_id": "made-up"}
KEY = "dummy-key-for-loopback"
TOKEN = jwt({"exp": FAR, "email": "test@example.com", "https://api.openai.com/auth": ACCOUNT})
SECRETS = {"key": KEY, "subscription": TOKEN}


def passing(variables: dict[str, str]) -> dict[str, str]:
    return {".config/deepwork/config.toml": f"agent_env = {json.dumps(list(variables))}"}


def claude(url: str, login: str) -> Setup:
    variables = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "ANTHROPIC_BASE_URL": url}
    if login == "key":
        return variables | {"ANTHROPIC_API_KEY": KEY}, {}
    oauth = {"accessToken": TOKEN, "refreshToken": KEY, "expiresAt": FAR * 1000, "subscriptionType": "max"}
    credentials = {"claudeAiOauth": oauth | {"scopes": ["user:inference", "user:profile"]}}
    return variables, {".claude/.credentials.json": json.dumps(credentials)}


def codex(url: str, login: str) -> Setup:
    # Without retries of its own, each fault reaches deepwork.
    config = f"""model = "m"
        model_provider = "scripted"
        chatgpt_base_url = "{url}/backend-api/"
        check_for_update_on_startup = false
        analytics.enabled = false
        features.plugins = false
        features.apps = false
        features.enable_request_compression = false
        [model_providers.scripted]
        name = "scripted"
        base_url = "{url}/v1"
        request_max_retries = 0
        stream_max_retries = 0
    """
    if login == "key":
        return {"SCRIPTED_KEY": KEY}, {".codex/config.toml": config + 'env_key = "SCRIPTED_KEY"'}
    tokens = {"id_token": TOKEN, "access_token": TOKEN, "refresh_token": KEY, "account_id": "made-up"}
    auth = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": time.strftime("%Y-%m-%dT00:00:00Z")}
    files = {".codex/config.toml": config + "requires_openai_auth = true", ".codex/auth.json": json.dumps(auth)}
    refresh = {"CODEX_REFRESH_TOKEN_URL_OVERRIDE": f"{url}/oauth/token"}
    return refresh, files | passing(refresh)


def gemini(url: str, login: str) -> Setup:
    auth = {"selectedType": "gemini-api-key" if login == "key" else "oauth-personal"}
    config = {"security": {"auth": auth}, "privacy": {"usageStatisticsEnabled": False}, "general": {"maxAttempts": 1}}
    variables, files = {"GEMINI_MODEL": "gemini-2.5-flash"}, {".gemini/settings.json": json.dumps(config)}
    if login == "key":
        return variables, files | {".gemini/.env": f"GEMINI_API_KEY={KEY}\nGOOGLE_GEMINI_BASE_URL={url}\n"}
    # It checks a stored token at an address that cannot be changed, but not one from a variable.
    account = {"CODE_ASSIST_ENDPOINT": url, "GOOGLE_GENAI_USE_GCA": "true", "GOOGLE_CLOUD_ACCESS_TOKEN": TOKEN}
    return variables | account, files | passing(account)


def opencode(url: str, login: str) -> Setup:
    model = {"tool_call": True, "limit": {"context": 128_000, "output": 4096}, "cost": {"input": 1, "output": 5}}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{url}/v1"}, "models": {"m": model}}
    config = json.dumps({"model": "scripted/m", "share": "disabled", "provider": {"scripted": provider}})
    auth = json.dumps({"scripted": {"type": "api", "key": SECRETS[login]}})
    variables = {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1"}
    return variables, {".config/opencode/opencode.json": config, ".local/share/opencode/auth.json": auth}


# The variables, and the files in the home, of each program.
SETUPS = {"claude": claude, "codex": codex, "gemini": gemini, "opencode": opencode}
# opencode's subscriptions go to addresses that cannot be changed.
LOGINS = {agent: ["key"] if agent == "opencode" else list(SECRETS) for agent in SETUPS}


def refusal(status: int, message: str, headers: dict[str, str] | None = None, **error: Any) -> Json:
    return {"status": status, "message": message, "headers": headers or {}, "error": error}


def anthropic_faults(login: str) -> dict[str, Json]:
    def limit(**fields: str) -> Json:
        fields |= {"status": "rejected", "reset": str(int(time.time()) + 7200)}
        headers = {f"anthropic-ratelimit-unified-{name.replace('_', '-')}": it for name, it in fields.items()}
        return refusal(429, "This would exceed your account's rate limit.", headers, type="rate_limit_error")

    no_credit = refusal(
        400, "Your credit balance is too low to access the Anthropic API.", type="invalid_request_error"
    )
    no_extra = limit(
        overage_status="rejected", overage_disabled_reason="out_of_credits", representative_claim="overage"
    )
    return {
        "rate-limit": refusal(429, "Rate limited", {"retry-after": "1"}, type="rate_limit_error"),
        "server-error": refusal(500, "Internal server error", type="api_error"),
        "overload": refusal(529, "Overloaded", type="overloaded_error"),
        "unknown-model": refusal(404, "model: m", type="not_found_error"),
        "no-credit": no_credit if login == "key" else no_extra,
    } | ({} if login == "key" else {"spent-quota": limit(representative_claim="five_hour")})


def openai_faults(login: str) -> dict[str, Json]:
    no_credit = refusal(429, "You exceeded your current quota.", type="insufficient_quota", code="insufficient_quota")
    spent = refusal(429, "The usage limit has been reached", type="usage_limit_reached", code=None)
    return {
        "rate-limit": refusal(429, "Rate limit reached for m", {"retry-after": "1"}, code="rate_limit_exceeded"),
        "server-error": refusal(500, "The server had an error", type="server_error", code=None),
        "overload": refusal(503, "The server is overloaded", code="server_is_overloaded"),
        "unknown-model": refusal(404, "The model `m` does not exist", code="model_not_found"),
    } | ({"no-credit": no_credit} if login == "key" else {"spent-quota": spent})


def google_faults(login: str) -> dict[str, Json]:
    def fault(code: int, status: str, message: str, kind: str = "", **detail: Any) -> Json:
        details = [{"@type": f"type.googleapis.com/google.rpc.{kind}", **detail}] if kind else []
        return refusal(code, message) | {"error": {"status": status, "details": details}}

    def exhausted(message: str, kind: str, **detail: Any) -> Json:
        return fault(429, "RESOURCE_EXHAUSTED", message, kind, **detail)

    if login == "key":
        words = "You exceeded your current quota."
        brief = exhausted(words, "RetryInfo", retryDelay="1s")
        spent = exhausted(words, "QuotaFailure", violations=[{"quotaId": "GenerateRequestsPerDay"}])
    else:
        words, domain = "You have exhausted your capacity on this model.", "cloudcode-pa.googleapis.com"
        brief, spent = (
            exhausted(f"{words} Your quota will reset after {wait}.", "ErrorInfo", reason=reason, domain=domain)
            for wait, reason in (("1s", "RATE_LIMIT_EXCEEDED"), ("5h2m1s", "QUOTA_EXHAUSTED"))
        )
    return {
        "rate-limit": brief,
        "server-error": fault(500, "INTERNAL", "An internal error has occurred."),
        "overload": fault(503, "UNAVAILABLE", "The model is overloaded. Please try again later."),
        "unknown-model": fault(404, "NOT_FOUND", "Requested entity was not found."),
        "spent-quota": spent,
    }


# What the provider of each program may answer, by the name of the trial.
FAULTS = {"claude": anthropic_faults, "codex": openai_faults, "gemini": google_faults, "opencode": openai_faults}
