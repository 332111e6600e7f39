use super::*;

#[test]
fn futures_can_move_between_threads() {
    fn is_send<T: Send>(_: T) {}
    let _ = |client: &'static Client, target: &'static Target, recorder: &'static Recorder| {
        is_send(async move { client.call_tool("a", Value::Null, None).await });
        is_send(async move { client.list_tools().await });
        is_send(async move { client.close().await });
        is_send(async move { Client::connect(target, recorder, "", Options::default()).await });
    };
}
