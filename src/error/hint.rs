//! The next step after an error. Models and people take that step by different means, so a step that needs a tool, an
//! argument or a flag is a value here, and is worded in `reply/layout/hints.rs`.

/// What to do about an error.
#[derive(Clone, Debug)]
pub enum Hint {
    /// Advice that is worded the same for every reader; may be empty.
    Advice(String),
    /// Run the doctor to check the repository.
    RunDoctor,
    /// Name a note by its path, or by its project and section.
    NameNote,
    /// Name a section of the project, or a path.
    NameNoteInProject,
    /// Give a path relative to the vault's root.
    StartFromRoot,
    /// Name one of the known sections, or a path.
    ChooseSection,
    /// Look at the list of projects.
    ListProjects,
    /// Name a project.
    NameProject,
    /// Name one of these projects, or start a new one.
    ChooseProject(KnownProjects),
    /// Look at the note's history.
    ListRevisions,
    /// Repeat the call without a heading.
    OmitHeading,
    /// Name one of these headings.
    ChooseHeading {
        /// Why the given name selected no heading.
        mismatch: HeadingMismatch,
        /// The line and the name of the first candidates.
        shown: Vec<(usize, String)>,
        /// How many more candidates there are.
        more: usize,
    },
    /// Fix the regex, or search for it as plain text.
    FixRegex,
    /// Use literal search, which needs no index.
    SearchLiterally,
    /// Say what is to be replaced, or append instead.
    GiveTextToReplace,
    /// Read the note, since nothing in it resembles the text to replace.
    ReadBeforePatching,
    /// Repair the frontmatter as text before editing its properties.
    RepairFrontmatterFirst,
    /// Edit these properties as text.
    EditAsText,
    /// Quote the values, or set them as properties instead of as text.
    KeepFrontmatterValid,
    /// Move the note to a name that is free.
    ChooseOtherDestination,
    /// Read the path as a file; it is not a folder.
    ReadAsFile,
    /// List the path as a folder; it is not a note.
    ListFolder,
    /// Look at the notes that use this attachment.
    ListLinkingNotes,
    /// Read the note with its embeds expanded.
    ExpandEmbeds,
    /// Name a note that exists.
    FindNote {
        /// Paths with a similar name.
        nearest: Vec<String>,
        /// What to do if none of those paths is meant.
        otherwise: MissingNoteAdvice,
    },
    /// Give a query or a filter.
    GiveQuery,
    /// Change the existing note instead of creating one.
    ChangeExisting,
    /// Give the whole path of the existing note with this name, or create a second one.
    GiveWholePathOrCreate,
    /// Omit the project to reach the note outside it, or create a note inside it.
    OmitProject,
    /// Read the note, or change it in a way that keeps the rest.
    ReadBeforeReplacing,
    /// Undo the change by this means, or restore a whole version.
    RestoreOtherwise(UndoMethod),
    /// The note has no earlier version: check its path, or delete it or move it back.
    UndoCreationOrMove,
    /// Move the note back, or restore a whole version.
    MoveBack,
    /// Pick a version from the note's history.
    ChooseRevision,
    /// Restore the version with this revision name.
    RestoreVersion(String),
    /// Search for a note that may have been moved.
    SearchForMoved,
    /// Give the lesson's missing fields.
    CompleteLesson,
    /// Move the detail from a lesson's title to its other fields.
    ShortenTitle,
    /// Close the code fence or comment that is still open at the note's end.
    CloseBlock,
    /// Start reading at an earlier line.
    LowerOffset,
    /// Start reading earlier in the line.
    LowerColumn,
    /// Name one of these sessions, or look one up.
    ChooseSession(Vec<String>),
    /// Revert the later change first, or repair the notes one by one.
    RevertLaterFirst,
    /// Deal separately with these files, which the revert left unchanged.
    NotReverted(SkippedFiles),
    /// Name one of these lessons, given by line and heading.
    ChooseLesson(Vec<(usize, String)>),
}

/// The files that a revert leaves unchanged, although the reverted changes touched them.
#[derive(Clone, Debug)]
pub struct SkippedFiles {
    /// Attachments and dot-files, which no tool may change.
    pub non_notes: Vec<String>,
    /// Notes in which the change cannot be found any more.
    pub change_not_found: Vec<String>,
    /// Notes whose change no commit of the branch names.
    pub off_branch: Vec<String>,
}

/// The labels of the projects to suggest when a project was not found.
#[derive(Clone, Debug)]
pub enum KnownProjects {
    /// The projects with a similar name.
    Nearest(Vec<String>),
    /// All projects, since there are few.
    All(Vec<String>),
    /// There are no projects, or too many to list.
    Unlisted,
}

/// The next step after a note was not found, which depends on what the caller wanted to do with it.
#[derive(Clone, Copy, Debug)]
pub enum MissingNoteAdvice {
    /// Search for the note, or look for a deleted one.
    Search,
    /// No advice: the note's history has been searched already.
    Nothing,
    /// Create the note.
    Create,
    /// List what exists.
    List,
    /// Give the note's whole path, since only a read accepts a bare name.
    GiveWholePath,
}

/// How to undo a change that a restore cannot.
#[derive(Clone, Copy, Debug)]
pub enum UndoMethod {
    /// Read the note, to see its current text.
    Reading,
    /// Patch the note.
    Patching,
    /// Delete the note again.
    Deleting,
    /// Move back the note that this note links to.
    MovingLinkedNote,
}

/// Why a name did not select exactly one heading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeadingMismatch {
    /// No heading contains the name.
    Absent,
    /// Headings contain the name only as a fragment that is not enough for a match, such as part of a word.
    InsideWord,
    /// Several headings match the name.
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
