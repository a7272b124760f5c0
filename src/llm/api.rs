//! The Anthropic Messages API, and the OpenAI chat completions API that many servers copy.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};

use super::exchange::{ANTHROPIC_USAGE, Prompt, Reply, object_in, tokens_in};
use crate::base::http;
use crate::config::{Config, Provider};
use crate::lang::refusal;

const RETRIES: u32 = 2;

const LONGEST_WAIT: u64 = 30;

pub struct Endpoint {
    base: String,
    key: Option<String>,
}

impl Endpoint {
    pub fn anthropic(config: &Config) -> Option<Self> {
        // Under `auto` the settings describe the OpenAI-compatible server, and this key must not go there.
        let own = (config.settings.llm.provider == Provider::Anthropic).then_some(&config.settings.llm);
        let key =
            config.environment.get(own.and_then(|llm| llm.api_key_env.as_deref()).unwrap_or("ANTHROPIC_API_KEY"))?;
        let base = config.environment.get("ANTHROPIC_BASE_URL").or(own.and_then(|llm| llm.base_url.as_deref()));
        Some(Self::new(base.unwrap_or("https://api.anthropic.com"), Some(key)))
    }

    pub fn open_ai(config: &Config) -> Option<Self> {
        let llm = &config.settings.llm;
        let base = config
            .environment
            .get("OPENAI_BASE_URL")
            .or(llm.base_url.as_deref())
            .filter(|base| !base.trim().is_empty())?;
        Some(Self::new(base, config.environment.get(llm.api_key_env.as_deref().unwrap_or("OPENAI_API_KEY"))))
    }

    fn new(base: &str, key: Option<&str>) -> Self {
        Self { base: base.trim().trim_end_matches('/').to_owned(), key: key.map(|key| key.trim().to_owned()) }
    }

    pub fn is_ollama(&self) -> bool {
        self.base.contains(":11434")
    }

    pub fn ask_anthropic(&self, model: &str, prompt: &Prompt, limit: Duration) -> Result<Reply> {
        let mut request = json!({ "model": model, "max_tokens": ANSWER_TOKENS,
            "system": prompt.instructions,
            "messages": [{"role": "user", "content": prompt.input}],
            "tools": [{"name": "record", "description": "Records the answer.", "input_schema": prompt.schema}],
            "tool_choice": {"type": "tool", "name": "record"},
        });
        let headers = [("x-api-key", self.key.clone()), ("anthropic-version", Some("2023-06-01".into()))];
        let url = format!("{}/v1/messages", self.base.trim_end_matches("/v1"));
        let mut reply = post(&url, &headers, &request, limit);
        if refuses(&reply, "tool_choice") {
            request["tool_choice"] = json!({"type": "auto"});
            request["system"] = format!("{}\n\nAnswer only by calling the tool `record`.", prompt.instructions).into();
            reply = post(&url, &headers, &request, limit);
        }
        let reply = reply.context("the Anthropic API failed")?;
        let call = reply["content"].as_array().into_iter().flatten().find(|block| block["type"] == "tool_use");
        let answer = match (reply["stop_reason"].as_str(), call) {
            (Some("max_tokens" | "model_context_window_exceeded"), _) => Err(anyhow!("the model's answer was cut off")),
            (Some("refusal"), _) => Err(anyhow!("the model refused")),
            (_, Some(call)) => Ok(call["input"].clone()),
            (_, None) => Err(anyhow!("the model answered in prose instead of the schema")),
        };
        Ok(Reply { answer, tokens: tokens_in(&reply["usage"], ANTHROPIC_USAGE) })
    }

    pub fn ask_open_ai(&self, model: &str, prompt: &Prompt, limit: Duration) -> Result<Reply> {
        let mut request = json!({
            "model": model,
            "messages": [{"role": "system", "content": prompt.instructions}, {"role": "user", "content": prompt.input}],
            "response_format": {"type": "json_schema", "json_schema": {"name": "memories", "schema": prompt.schema, "strict": true}},
        });
        // OpenAI's own newer models refuse the older name, and some other servers know only that.
        let limit_name =
            if self.base.starts_with("https://api.openai.com") { "max_completion_tokens" } else { "max_tokens" };
        request[limit_name] = ANSWER_TOKENS.into();
        let headers = [("authorization", self.key.as_ref().map(|key| format!("Bearer {key}")))];
        let url = format!("{}/chat/completions", self.base);
        let mut reply = post(&url, &headers, &request, limit);
        if refuses(&reply, "max_tokens")
            && request.as_object_mut().and_then(|fields| fields.remove("max_tokens")).is_some()
        {
            request["max_completion_tokens"] = ANSWER_TOKENS.into();
            reply = post(&url, &headers, &request, limit);
        }
        let reply = reply.context("the model server failed")?;
        let choice = &reply["choices"][0];
        let content = choice["message"]["content"].as_str().unwrap_or("");
        let answer = match choice["finish_reason"].as_str() {
            Some("length") => Err(anyhow!("the model's answer was cut off")),
            reason if reason == Some("content_filter") || choice["message"]["refusal"].is_string() => {
                Err(anyhow!("the model refused"))
            }
            _ => object_in(content),
        };
        Ok(Reply { answer, tokens: tokens_in(&reply["usage"], &["prompt_tokens", "completion_tokens"]) })
    }
}

/// Whether a request was turned down for one of its fields.
fn refuses(reply: &Result<Value>, field: &str) -> bool {
    reply.as_ref().is_err_and(|error| ["400", field].iter().all(|part| error.to_string().contains(part)))
}

/// Tries again only after answers that say the request was not carried out.
fn post(url: &str, headers: &[(&str, Option<String>)], body: &Value, limit: Duration) -> Result<Value> {
    let (agent, mut retries) = (http::agent(url, limit), 0);
    loop {
        let given = headers.iter().filter_map(|(name, value)| Some((*name, value.as_ref()?)));
        let mut response =
            given.fold(agent.post(url), |request, (name, value)| request.header(name, value)).send_json(body)?;
        let (status, bytes) = (response.status(), http::body(&mut response)?);
        if status.is_success() {
            let reply: Value = serde_json::from_slice(&bytes).context("its reply is not JSON: check the base URL")?;
            // Some gateways report a failure under status 200.
            ensure!(reply["error"].is_null(), "{}", refusal::refusal(status, &bytes));
            return Ok(reply);
        }
        let asked = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.trim().parse().ok());
        let wait = asked.unwrap_or(1 << retries);
        if !matches!(status.as_u16(), 408 | 409 | 429 | 500..) || retries == RETRIES || wait > LONGEST_WAIT {
            let hint = match status.as_u16() {
                401 | 403 => ". Check the key",
                404 => ". The model may have been retired: check model and base_url under [llm]",
                _ => "",
            };
            bail!("{}{hint}", refusal::refusal(status, &bytes));
        }
        std::thread::sleep(Duration::from_secs(wait));
        retries += 1;
    }
}

const ANSWER_TOKENS: usize = 4096;
