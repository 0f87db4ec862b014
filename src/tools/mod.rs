//! The tools: a typed request in, an outcome out. The MCP server and the command line both call [`Hive::call`].

mod answer;
mod arguments;
mod briefing;
mod caches;
mod change;
mod commit;
mod delegate;
mod excerpts;
mod extract;
mod findings;
mod health;
mod housekeeping;
mod lesson;
mod lesson_search;
mod list;
mod operations;
mod own_changes;
mod page;
mod patch;
mod per_note;
mod query;
mod reads;
mod recent;
mod registry;
mod restore;
mod search;
mod target;
mod telemetry;
mod views;
mod workers;
mod write;

use std::sync::{Arc, Once, OnceLock};
use std::time::Duration;

use serde_json::{Map, Value};

pub use self::reads::Reads;
pub use self::registry::{INSTRUCTIONS, Tool, is_changing, listed, uses_workers};
use self::telemetry::Telemetry;
use crate::config::Config;
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::git::Activity;
use crate::reply::counted;
use crate::search::{Index, Meaning};
use crate::text::{fold_name, lines};
use crate::trackers::Trackers;
use crate::vault::catalog::{Catalog, Snapshot};
use crate::vault::write::WriteLock;
use crate::vault::write::journal::Journal;
use crate::vault::{Project, Vault};
use crate::worker::Workers;

/// Everything that one process keeps between calls. Making it opens nothing.
pub struct Hive {
    /// The settings.
    pub config: Config,
    /// The parsed notes.
    pub catalog: Arc<Catalog>,
    index: Arc<Index>,
    meaning: Arc<Meaning>,
    /// The model providers.
    pub workers: Arc<Workers>,
    trackers: Trackers,
    activity: Activity,
    edited: recent::EditedLately,
    telemetry: Telemetry,
    first_call: Once,
}

/// One call to a tool.
pub struct Request<'a> {
    /// The tool's name.
    pub tool: &'a str,
    /// Its arguments, as they were sent.
    pub arguments: Map<String, Value>,
    /// An idempotency key that came beside the arguments.
    pub key: Option<String>,
    /// What this client has read.
    pub reads: &'a Reads,
    /// When the call must be over.
    pub deadline: &'a Deadline,
}

/// What a tool has to say.
pub trait Outcome {
    /// For a model or a terminal.
    fn text(&self) -> String;

    /// For a script.
    fn json(&self) -> Value {
        serde_json::json!({ "text": self.text() })
    }
}

impl Outcome for String {
    fn text(&self) -> String {
        self.clone()
    }
}

/// A finished call.
pub struct Reply {
    /// The outcome as text, within the limit on a reply.
    pub text: String,
    /// The outcome itself.
    pub outcome: Box<dyn Outcome>,
}

/// What a tool works with.
struct Call<'a> {
    hive: &'a Hive,
    reads: &'a Reads,
    deadline: &'a Deadline,
    key: Option<crate::vault::write::Key>,
    vault: OnceLock<Vault>,
    /// The project that the call turned out to be about.
    project: OnceLock<String>,
}

impl Hive {
    /// The tools under these settings.
    pub fn new(config: Config) -> Arc<Self> {
        let workers = Arc::new(Workers::new(&config));
        Arc::new(Self {
            catalog: Catalog::new(config.cache_dir.clone(), crate::search::prepare),
            index: Arc::default(),
            meaning: Meaning::new(config.embed.clone(), Arc::clone(&workers)),
            workers,
            trackers: Trackers::new(&config.tracking),
            activity: Activity::default(),
            edited: recent::EditedLately::default(),
            telemetry: Telemetry::default(),
            first_call: Once::new(),
            config,
        })
    }

    /// Runs a tool. `None` if there is none of that name.
    pub fn call(&self, request: Request) -> Option<Result<Reply>> {
        let tool = registry::find(request.tool)?;
        let mut call = Call {
            hive: self,
            reads: request.reads,
            deadline: request.deadline,
            key: None,
            vault: OnceLock::new(),
            project: OnceLock::new(),
        };
        let run = || {
            let arguments = arguments::normalize(tool.name, tool.schema(), request.arguments)?;
            call.key = change::key_of(tool.name, &arguments, request.key);
            self.first_call.call_once(|| call.finish_interrupted_change());
            if call.is_repeat() {
                call.deadline.inherit_change();
            }
            (tool.run)(&call, arguments)
        };
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)).unwrap_or_else(|_| {
            Err(Error::failed(
                format!("{} hit a bug in hive-vault.", tool.name),
                "Other calls still work; read the note before sending a change again.",
            ))
        });
        let reply = outcome.map(|outcome| Reply { text: page::within_limit(outcome.text()), outcome });
        let size = reply.as_ref().map_or(0, |reply| reply.text.chars().count());
        self.trackers.usage.record(tool.name, call.project.get().map_or("", String::as_str), size);
        self.telemetry.record(tool.name, request.deadline, size, reply.as_ref().err());
        Some(reply.map_err(|error| Error { cause: lines::shorten(&error.cause, 3000), ..error }))
    }

    /// The names of the projects that start with or hold `typed`, those that start with it first.
    pub fn project_names(&self, typed: &str) -> Vec<String> {
        let Ok(vault) = Vault::open(&self.config) else { return Vec::new() };
        let typed = fold_name(typed);
        let name = |project: Project| {
            if typed.contains([':', '/']) {
                project.label().replacen('/', ":", 1)
            } else {
                vault.tracker_names(&project).swap_remove(0)
            }
        };
        let mut names: Vec<_> = vault.projects().into_iter().chain(vault.meta_project()).map(name).collect();
        let place = |name: &String| fold_name(name).find(&typed.replacen('/', ":", 1));
        names.retain(|name| place(name).is_some());
        names.sort_by_key(|name| place(name) != Some(0));
        names
    }

    /// Stores what the trackers still hold, waiting briefly.
    pub fn flush(&self) {
        self.trackers.flush(Duration::from_millis(60));
    }
}

impl Call<'_> {
    fn vault(&self) -> Result<&Vault> {
        if let Some(vault) = self.vault.get() {
            return Ok(vault);
        }
        let vault = Vault::open(&self.hive.config)?;
        Ok(self.vault.get_or_init(|| vault))
    }

    fn snapshot(&self) -> Result<Arc<Snapshot>> {
        self.hive.catalog.fresh(self.vault()?, self.deadline)
    }

    fn project(&self, name: Option<&str>) -> Result<Option<Project>> {
        let vault = self.vault()?;
        let project = name.map(|name| vault.project(name)).transpose()?;
        project.iter().for_each(|project| drop(self.project.set(project.slug.clone())));
        Ok(project)
    }

    /// So that even a first read does not see half a move. A live writer is not waited for.
    fn finish_interrupted_change(&self) {
        let Some(vault) = self.vault().ok().filter(|_| !self.hive.config.read_only) else { return };
        let journal = Journal::of(vault);
        if journal.has_open_intent() {
            let _ = WriteLock::take(
                vault,
                &journal,
                &self.hive.config.data_dir,
                Duration::from_millis(200),
                self.deadline,
            );
        }
    }
}
