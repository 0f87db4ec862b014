//! The next step after an error. Models and people take it by different means, so a step that needs a tool,
//! an argument or a flag is a value here, and gets its words in `reply/layout/hints.rs`.

/// What to do about an error.
#[derive(Clone, Debug)]
pub enum Hint {
    /// Words that suit every reader; may be empty.
    Advice(String),
    /// Have the repository checked.
    RunDoctor,
    /// Name a note by its path, or by its project and section.
    NameNote,
    /// Name a section of the project, or a path.
    NameNoteInProject,
    /// Give a path that counts from the vault's root.
    StartFromRoot,
    /// Name one of the four sections, or a path.
    ChooseSection,
    /// Look at the list of projects.
    ListProjects,
    /// Name one of these projects, or start a new one.
    ChooseProject(KnownProjects),
    /// Look at the note's history.
    ListRevisions,
    /// Name no heading.
    OmitHeading,
    /// Name one of these headings.
    ChooseHeading {
        /// Why the name was no good.
        miss: HeadingMismatch,
        /// The line and the name of the first candidates.
        shown: Vec<(usize, String)>,
        /// How many candidates follow those.
        more: usize,
    },
    /// Mend the regex, or search for it as text.
    FixRegex,
    /// Search in the way that needs no index.
    SearchLiterally,
    /// Say what is to be replaced, or append instead.
    GiveTextToReplace,
    /// Read the note, since nothing in it is like the text to replace.
    ReadBeforePatching,
    /// Mend the frontmatter as text before editing its properties.
    MendFrontmatterFirst,
    /// Edit these properties as text.
    EditAsText,
    /// Quote the values, or have the properties edited as such.
    KeepFrontmatterValid,
    /// Move the note to a name that is free.
    ChooseOtherDestination,
    /// Read the file that was taken for a folder.
    ReadAsFile,
    /// List the folder that was taken for a note.
    ListFolder,
    /// Look at the notes that use this attachment.
    ListLinkingNotes,
    /// Have a note's embeds filled in.
    ExpandEmbeds,
    /// Name a note that exists.
    FindNote {
        /// Paths with a similar name.
        nearest: Vec<String>,
        /// What to do if none of them is meant.
        otherwise: MissingNoteAdvice,
    },
    /// Give a query or a filter.
    GiveQuery,
    /// Change the note that is there, in place of making one.
    ChangeExisting,
    /// Give the whole path of the note that has this name, or make a second one.
    NameNamesake,
    /// Name no project for a note outside it, or make a note inside.
    OmitProject,
    /// Read the note, or change it in a way that keeps the rest.
    ReadBeforeReplacing,
    /// Undo the change by this means, or restore a whole version.
    RestoreOtherwise(UndoMethod),
    /// Check the path of a note with no past, or delete it or move it back.
    UndoCreationOrMove,
    /// Move the note back, or restore a whole version.
    MoveBack,
    /// Pick a version from the note's history.
    ChooseRevision,
    /// Restore the version of this name.
    RestoreVersion(String),
    /// Search for a note that may have been moved.
    SearchForMoved,
    /// Give the fields that a lesson needs.
    CompleteLesson,
    /// Move the detail from a lesson's title to its other fields.
    ShortenTitle,
    /// Close the fence or comment that a note ends in.
    CloseBlock,
    /// Start reading at an earlier line.
    LowerOffset,
    /// Start reading earlier in the line.
    LowerColumn,
    /// Name one of these sessions, or look one up.
    ChooseSession(Vec<String>),
    /// Take back the later change first, or mend the notes one by one.
    RevertLaterFirst,
    /// See to these files, which a revert does not touch.
    NotReverted(SkippedFiles),
    /// Name one of these lessons, given by line and heading.
    ChooseLesson(Vec<(usize, String)>),
}

/// The files that a revert leaves as they are, though the changes were to them.
#[derive(Clone, Debug)]
pub struct SkippedFiles {
    /// Attachments and dot-files, which no tool may change.
    pub no_notes: Vec<String>,
    /// Notes in which the change is not to be found any more.
    pub passed_over: Vec<String>,
    /// Notes whose change no commit of the branch names.
    pub off_branch: Vec<String>,
}

/// What can be offered in place of a project that was not found, by label.
#[derive(Clone, Debug)]
pub enum KnownProjects {
    /// Those with a similar name.
    Nearest(Vec<String>),
    /// All of them, since they are few.
    All(Vec<String>),
    /// There are none, or too many to name.
    Unlisted,
}

/// The way on from a note that was not found, which depends on what it was wanted for.
#[derive(Clone, Copy, Debug)]
pub enum MissingNoteAdvice {
    /// Search for it, or look for a deleted one.
    Search,
    /// There is none: its history was looked for already.
    Nothing,
    /// Create it.
    Create,
    /// List what exists.
    List,
    /// Give its whole path, since only a read takes a bare name.
    GiveWholePath,
}

/// How to undo a change that a restore cannot.
#[derive(Clone, Copy, Debug)]
pub enum UndoMethod {
    /// Read the note, to see what it is now.
    Reading,
    /// Patch it.
    Patching,
    /// Delete it again.
    Deleting,
    /// Move back the note that it links to.
    MovingLinkedNote,
}

/// Why a name did not pick one heading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeadingMismatch {
    /// No heading has it.
    Absent,
    /// Headings have it only as a piece that is not enough, such as one inside a word.
    InsideWord,
    /// Several headings have it.
    Ambiguous,
}

impl From<String> for Hint {
    fn from(advice: String) -> Self {
        Self::Advice(advice)
    }
}

impl From<&str> for Hint {
    fn from(advice: &str) -> Self {
        Self::Advice(advice.to_owned())
    }
}
