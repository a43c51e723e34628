//! How much the analysis takes on. A command past any limit is never allowed, and is asked about.

/// Bytes in a command.
pub const BYTES: usize = 256 * 1024;
/// Words and operators in a command.
pub const TOKENS: usize = 20_000;
/// Levels of substitutions, blocks and wrappers inside each other.
pub const DEPTH: usize = 24;
/// Blocks (`if`, loops, groups, subshells) in one script. This bounds the stack that the grammar needs.
pub const BLOCKS: usize = 400;
/// `case` statements in one script. The grammar's work doubles with each that is nested.
pub const CASES: usize = 6;
/// Commands and redirections, with loops unrolled.
pub const PARTS: usize = 2_000;
/// Bytes of all words once expanded. Each word counts for at least [`WORD_COST`].
pub const EXPANDED_BYTES: usize = 4 * 1024 * 1024;
pub const WORD_COST: usize = 64;

/// The limit that a command is past.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("it is over {} KiB", BYTES / 1024)]
    Bytes,
    #[error("it has over {TOKENS} words")]
    Tokens,
    #[error("it is nested over {DEPTH} deep")]
    Depth,
    #[error("it has over {BLOCKS} blocks or over {CASES} case statements")]
    Blocks,
    #[error("it has over {PARTS} parts")]
    Parts,
    #[error("it expands to over {} MiB", EXPANDED_BYTES >> 20)]
    Expansion,
}
