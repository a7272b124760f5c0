fn main() -> std::process::ExitCode {
    pb_graphiti::run()
}
