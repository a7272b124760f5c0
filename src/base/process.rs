//! Running other programs: with a deadline, or detached.

use std::io::{self, Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use wait_timeout::ChildExt;

const MAX_OUTPUT_BYTES: u64 = 256 << 20;

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// Feeds `input` to a program and collects what it prints. Past `limit` the program is killed, with
/// its process group if it leads one.
pub fn run(command: &mut Command, input: &[u8], limit: Duration) -> Result<Finished> {
    let deadline = Instant::now() + limit;
    let program = command.get_program().to_string_lossy().into_owned();
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().with_context(|| format!("cannot run {program}"))?;
    let (stdin, input) = (child.stdin.take(), input.to_vec());
    thread::spawn(move || stdin.map(|mut pipe| pipe.write_all(&input)));
    let (stdout, stderr) = (drain(child.stdout.take()), drain(child.stderr.take()));
    let Some(status) = child.wait_timeout(limit)? else {
        #[cfg(unix)]
        let _ = rustix::process::kill_process_group(
            rustix::process::Pid::from_child(&child),
            rustix::process::Signal::KILL,
        );
        child.kill()?;
        child.wait()?;
        bail!("{program} did not finish within {} s and was stopped", limit.as_secs());
    };
    // A grandchild may hold a pipe open, so even these waits are bounded.
    let rest = deadline.saturating_duration_since(Instant::now()).max(Duration::from_secs(1));
    let stdout = stdout.recv_timeout(rest).with_context(|| format!("{program} left its output open"))?;
    let stderr = stderr.recv_timeout(Duration::from_secs(1)).unwrap_or_default();
    Ok(Finished { status, stdout, stderr: String::from_utf8_lossy(&stderr).trim().to_owned() })
}

fn drain(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = pipe.map(|pipe| pipe.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes));
        sender.send(bytes)
    });
    receiver
}

/// Starts a program that outlives this process and its terminal.
pub fn detach(command: &mut Command) -> io::Result<()> {
    detach_with_input(command, b"")
}

/// The same for a program that reads all of its input at once.
pub fn detach_with_input(command: &mut Command, input: &[u8]) -> io::Result<()> {
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    without_terminal(command);
    keep_own_streams();
    let mut child = command.spawn()?;
    let written = child.stdin.take().map_or(Ok(()), |mut pipe| pipe.write_all(input));
    // A long-lived parent, such as the MCP server, would otherwise collect zombies.
    thread::spawn(move || child.wait());
    written
}

/// On Windows a child inherits this process's own streams too, and an agent waits until a hook's are closed.
fn keep_own_streams() {
    #[cfg(windows)]
    {
        use std::os::windows::io::AsRawHandle;
        use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
        for handle in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
            #[allow(unsafe_code)]
            // SAFETY: the call only clears a flag, and fails without effect on a handle that is not open.
            unsafe {
                SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0);
            }
        }
    }
}

/// Starts it in a session of its own, where it can ask the user nothing and leads its process group.
pub fn without_terminal(command: &mut Command) {
    #[cfg(unix)]
    #[allow(unsafe_code)]
    // SAFETY: the closure makes one async-signal-safe system call and touches no memory.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || Ok(rustix::process::setsid().map(drop)?));
    }
    #[cfg(windows)]
    {
        // With no console at all, each program that it starts would open one.
        const HIDDEN_CONSOLE_IN_NEW_GROUP: u32 = 0x0800_0200;
        std::os::windows::process::CommandExt::creation_flags(command, HIDDEN_CONSOLE_IN_NEW_GROUP);
    }
}

/// 0 on a system that has no such numbers.
pub fn user_id() -> u32 {
    #[cfg(unix)]
    return rustix::process::getuid().as_raw();
    #[cfg(not(unix))]
    0
}

/// Lets everything else on the machine go first.
pub fn lower_priority() {
    #[cfg(unix)]
    let _ = rustix::process::nice(10);
}

/// Makes a write past `ulimit -f` an error like that of a full disk, where it would end the process.
pub fn survive_file_size_limit() {
    #[cfg(unix)]
    #[allow(unsafe_code)]
    // SAFETY: ignoring a signal installs no handler.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}

/// Quotes text as one word for a POSIX shell.
pub fn shell_word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-:@+,".contains(c)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_hangs_is_stopped() {
        let error = run(Command::new("sleep").arg("60"), b"", Duration::from_millis(50)).err().unwrap();
        assert!(error.to_string().contains("was stopped"));
    }

    #[test]
    fn a_quoted_word_comes_back_from_the_shell_unchanged() {
        let text = "it's $HOME `id` \"x\" ; \\ \n*";
        let script = format!("printf %s {}", shell_word(text));
        let done = run(Command::new("sh").args(["-c", &script]), b"", Duration::from_secs(30)).unwrap();
        assert_eq!(done.stdout, text.as_bytes());
    }
}
