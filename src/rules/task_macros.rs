//! The pages that the rules of tasks cite, and the parts of their examples. In each, the tool `a` runs as the task `t`.

/// The members that a task of 2025-11-25 must have, with this status.
macro_rules! core_task {
    ($status:literal) => {
        concat!(
            "taskId:'t',status:'",
            $status,
            "',createdAt:'2026-01-01T00:00:00Z',lastUpdatedAt:'2026-01-01T00:00:00Z',ttl:null"
        )
    };
}

macro_rules! core_started {
    ($($rest:expr),*) => {
        concat!("> 1 tools/call {name:'a',task:{}} ; < 1 {task:{", core_task!("working"), ",pollInterval:1000}} ; ", $($rest),*)
    };
}

/// The members that a task of the extension must have, with this status.
macro_rules! ext_task {
    ($status:literal) => {
        concat!(
            "taskId:'t',status:'",
            $status,
            "',createdAt:'2026-01-01T00:00:00Z',lastUpdatedAt:'2026-01-01T00:00:00Z',ttlMs:60000"
        )
    };
}

macro_rules! ext_started {
    ($($rest:expr),*) => {
        concat!("> 1 tools/call {name:'a'} ; < 1 {resultType:'task',", ext_task!("working"), ",pollIntervalMs:1000} ; ", $($rest),*)
    };
}

/// A poll under this id, whose result has these members beside the task's id.
macro_rules! polled {
    ($id:literal, $members:literal) => {
        concat!("> ", $id, " tasks/get {taskId:'t'} ; < ", $id, " {taskId:'t',", $members, "} ; ")
    };
}

/// A task of the extension that asks for the client's roots, under the key `k`.
macro_rules! ext_asking {
    ($($rest:expr),*) => {
        ext_started!(polled!(2, "status:'input_required',inputRequests:{k:{method:'roots/list'}}") $(, $rest)*)
    };
}

/// The member of params by which a stateless request declares no capability.
macro_rules! undeclared {
    () => {
        "_meta:{'io.modelcontextprotocol/clientCapabilities':{}}"
    };
}

/// A heading of the page on tasks in 2025-11-25.
macro_rules! core_page {
    ($heading:literal) => {
        concat!("basic/utilities/tasks#", $heading)
    };
}

/// A heading of the extension's text.
macro_rules! ext_page {
    ($heading:literal) => {
        concat!("ext-tasks:specification/draft/tasks#", $heading)
    };
}
