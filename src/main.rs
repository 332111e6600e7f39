fn main() -> std::process::ExitCode {
    mcp_lab::run()
}
