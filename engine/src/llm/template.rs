//! Turns a conversation into a prompt with the model's own Jinja template, as transformers does.

use std::fs;

use anyhow::{Context, Result};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind, context};
use serde::Serialize;
use serde_json::Value;

use crate::api::ApiError;
use crate::source::ModelSource;

const NAME: &str = "chat";

#[derive(Serialize)]
pub(super) struct Message {
    pub role: &'static str,
    pub content: String,
}

pub(super) struct ChatTemplate(Environment<'static>);

impl ChatTemplate {
    /// `None` for a base model, which has no template.
    pub(super) fn load(source: &ModelSource) -> Result<Option<Self>> {
        let config: Value = source.find_json("tokenizer_config.json")?.unwrap_or_default();
        let template = match source.find("chat_template.jinja")? {
            Some(path) => {
                Some(fs::read_to_string(path).context("cannot read chat_template.jinja")?)
            }
            None => configured_template(&config["chat_template"]).map(str::to_owned),
        };
        let compiled = template.map(|template| Self::compile(&template, &config));
        compiled.transpose().context("its chat template is not usable")
    }

    fn compile(template: &str, config: &Value) -> Result<Self, Error> {
        let mut jinja = Environment::new();
        jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        jinja.add_function("raise_exception", |message: String| {
            Err::<(), _>(Error::new(ErrorKind::InvalidOperation, message))
        });
        jinja.add_function("strftime_now", |format: &str| {
            jiff::fmt::strtime::format(format, jiff::Timestamp::now())
                .map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))
        });
        for name in ["bos_token", "eos_token", "unk_token", "pad_token"] {
            if let Some(token) = config[name].as_str().or(config[name]["content"].as_str()) {
                jinja.add_global(name, token);
            }
        }
        // Jinja reads every line ending as a newline.
        let template = template.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        jinja.add_template_owned(NAME, template)?;
        Ok(Self(jinja))
    }

    pub(super) fn render(&self, messages: &[Message]) -> Result<String, ApiError> {
        let variables = context! {
            messages => Serde(messages),
            add_generation_prompt => true,
            tools => (),
            documents => (),
        };
        let prompt = self.0.get_template(NAME).and_then(|template| template.render(variables));
        prompt.map_err(|error| {
            let cause = error.detail().map_or_else(|| error.to_string(), str::to_owned);
            ApiError::invalid("messages", format!("do not suit the model's chat template: {cause}"))
        })
    }
}

/// One template, or a list of named ones.
fn configured_template(entry: &Value) -> Option<&str> {
    let default = || entry.as_array()?.iter().find(|named| named["name"] == "default");
    entry.as_str().or_else(|| default()?["template"].as_str())
}
