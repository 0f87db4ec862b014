//! The definition of a tool: its metadata, its argument schema, and the function that runs it.

use std::sync::OnceLock;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::schema;
use crate::error::{Error, Result};
use crate::reply::Outcome;
use crate::workspace::Call;

/// What a tool can do to the vault.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Reads,
    Adds,
    Overwrites,
}

type Runner = for<'a> fn(&'a Call, Map<String, Value>) -> Result<Outcome<'a>>;

/// One tool.
pub struct Tool {
    /// The name that clients call the tool by.
    pub name: &'static str,
    /// The title that a person sees.
    pub title: &'static str,
    /// The description that a model reads.
    pub description: &'static str,
    /// Whether a client that loads tools on demand is to load this one at the start, since no task leads a model to it.
    pub is_loaded_at_once: bool,
    effect: Effect,
    uses_model_provider: bool,
    make_schema: fn() -> Map<String, Value>,
    schema: OnceLock<Map<String, Value>>,
    pub(super) run: Runner,
}

/// A tool's arguments. Their doc comments are the descriptions that a model reads.
pub trait ToolArguments: DeserializeOwned + JsonSchema {
    /// The tool's name.
    const TOOL: &str;

    /// Checks that the arguments are consistent, and performs the operation that they select.
    fn run<'a>(self, call: &'a Call) -> Result<Outcome<'a>>;
}

impl Tool {
    /// Defines the tool that takes the arguments `A`, which also give its name.
    pub(super) const fn new<A: ToolArguments>(
        title: &'static str,
        effect: Effect,
        description: &'static str,
    ) -> Self {
        Self {
            name: A::TOOL,
            title,
            description,
            is_loaded_at_once: false,
            effect,
            uses_model_provider: false,
            make_schema: schema::flat_schema::<A>,
            schema: OnceLock::new(),
            run: parse_and_run::<A>,
        }
    }

    /// Marks the tool as one that can send text to a model provider.
    pub(super) const fn with_model_provider(mut self) -> Self {
        self.uses_model_provider = true;
        self
    }

    /// Marks the tool as one that a model must know from the start.
    pub(super) const fn loaded_at_once(mut self) -> Self {
        self.is_loaded_at_once = true;
        self
    }

    /// The JSON Schema of the tool's arguments, built on first use.
    pub fn schema(&self) -> &Map<String, Value> {
        self.schema.get_or_init(self.make_schema)
    }

    /// Whether the tool never changes the vault.
    pub fn is_read_only(&self) -> bool {
        self.effect == Effect::Reads
    }

    /// Whether the tool can remove or overwrite text.
    pub fn is_destructive(&self) -> bool {
        self.effect == Effect::Overwrites
    }

    /// Whether the tool can send text to a model provider.
    pub fn is_open_world(&self) -> bool {
        self.uses_model_provider
    }
}

/// Deserializes `arguments` as the type `A`, and runs its tool.
fn parse_and_run<'a, A: ToolArguments>(call: &'a Call, arguments: Map<String, Value>) -> Result<Outcome<'a>> {
    let arguments: A = serde_json::from_value(Value::Object(arguments))
        .map_err(|error| Error::refused(format!("Bad arguments: {error}."), "See the tool's schema."))?;
    arguments.run(call)
}
