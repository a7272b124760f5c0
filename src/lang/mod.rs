//! Words, sentences, dates and secrets: what can be told of a text without a store.

pub mod dates;
pub mod echo;
pub mod errors;
pub mod foreign;
pub mod front;
pub mod gist;
pub mod glob;
pub mod harmless;
pub mod invocation;
pub mod paste;
pub mod prose;
pub mod redact;
pub mod refusal;
pub mod reversal;
pub mod script;
pub mod shell;
pub mod similar;
pub mod spans;
pub mod split;
pub mod terms;
pub mod voice;
