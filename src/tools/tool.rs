//! What every tool consists of.

use std::sync::OnceLock;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::schema;
use crate::error::{Error, Result};
use crate::reply::Outcome;
use crate::workspace::Call;

/// What a tool does to the world.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Reads,
    Adds,
    Overwrites,
}

type Runner = for<'a> fn(&'a Call, Map<String, Value>) -> Result<Outcome<'a>>;

/// One tool.
pub struct Tool {
    /// What it is called by.
    pub name: &'static str,
    /// What a person sees.
    pub title: &'static str,
    /// What a model reads.
    pub description: &'static str,
    nature: Effect,
    calls_out: bool,
    make_schema: fn() -> Map<String, Value>,
    schema: OnceLock<Map<String, Value>>,
    pub(super) run: Runner,
}

/// A tool's arguments. Their doc comments are the descriptions that a model reads.
pub trait ToolArguments: DeserializeOwned + JsonSchema {
    /// The tool's name.
    const TOOL: &str;

    /// Checks how the arguments go together, and makes the one call that they ask for.
    fn run<'a>(self, call: &'a Call) -> Result<Outcome<'a>>;
}

impl Tool {
    pub(super) const fn new<R: ToolArguments>(
        title: &'static str,
        nature: Effect,
        description: &'static str,
    ) -> Self {
        Self {
            name: R::TOOL,
            title,
            description,
            nature,
            calls_out: false,
            make_schema: schema::flat::<R>,
            schema: OnceLock::new(),
            run: parse_and_run::<R>,
        }
    }

    pub(super) const fn calling_out(mut self) -> Self {
        self.calls_out = true;
        self
    }

    /// The JSON Schema of its arguments.
    pub fn schema(&self) -> &Map<String, Value> {
        self.schema.get_or_init(self.make_schema)
    }

    /// Whether it leaves the vault as it is.
    pub fn is_read_only(&self) -> bool {
        self.nature == Effect::Reads
    }

    /// Whether it can remove or overwrite text.
    pub fn is_destructive(&self) -> bool {
        self.nature == Effect::Overwrites
    }

    /// Whether it can send text to a model provider.
    pub fn is_open_world(&self) -> bool {
        self.calls_out
    }
}

fn parse_and_run<'a, R: ToolArguments>(call: &'a Call, arguments: Map<String, Value>) -> Result<Outcome<'a>> {
    let arguments: R = serde_json::from_value(Value::Object(arguments))
        .map_err(|error| Error::refused(format!("Bad arguments: {error}."), "See the tool's schema."))?;
    arguments.run(call)
}
