//! The hooks, by name.

use crate::base::text::named_enum;

named_enum!(Event, "a hook" {
    SessionStart = "session-start",
    DiskMemoryNudge = "disk-memory-nudge",
    UserPrompt = "user-prompt",
    SecondLook = "second-look",
    PreTool = "pre-tool",
    ToolFailure = "tool-failure",
    SubagentStart = "subagent-start",
    Stop = "stop",
    Precompact = "precompact",
    TaskCompleted = "task-completed",
    SubagentStop = "subagent-stop",
    SessionEnd = "session-end",
});
