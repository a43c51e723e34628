//! The HTTP API, sign-in, and `aye ask`.

use std::io::{Read, Write};
use std::net::TcpStream;

use aye_testkit::{
    Http, Process, Sandbox, Session, bash, isolate_network, join_wifi, wait_for, wait_until,
};
use serde_json::{Value, json};

use crate::tcp::HOME_ROUTER;
use crate::{fixture, sandbox};

fn first_prompt(api: &Http) -> Value {
    wait_for("a prompt", || api.get("/api/prompts").get(0).cloned())
}

fn answer(api: &Http, prompt: &Value, answer: Value) -> (u16, Value) {
    api.post(&format!("/api/prompts/{}/answer", prompt["id"].as_str().unwrap()), answer)
}

fn status_of(http: &Http, path: &str) -> u16 {
    http.send("GET", path, &Value::Null).0
}

/// The address and the code of a sign-in link.
fn link(sandbox: &Sandbox, kind: &str) -> (String, Value) {
    let url = sandbox.aye_json(&["pair", kind])["url"].take();
    let (base, code) = url.as_str().unwrap().split_once("/#code=").unwrap();
    (base.to_owned(), json!({"code": code}))
}

#[test]
fn an_answer_returns_its_outcome_and_a_wrong_one_says_why() {
    let sandbox = sandbox();
    let (api, session) = (Http::paired(&sandbox), Session::new(&sandbox));
    let mut hook = session.ask(&fixture("hooks/PermissionRequest.Bash-compound"));
    let prompt = first_prompt(&api);
    assert_eq!(prompt["always"], json!(["Bash(git init *)", "Bash(npm test *)"]));
    for wrong in [
        json!({"decision": "yes"}),
        json!({}),
        json!({"decision": "always", "rules": [2]}),
        json!({"decision": "answer", "answers": []}),
    ] {
        assert_eq!(answer(&api, &prompt, wrong).0, 400);
    }
    assert_eq!(answer(&api, &json!({"id": "none"}), json!({"decision": "allow"})).0, 404);
    let (status, outcome) = answer(&api, &prompt, json!({"decision": "always", "rules": [0]}));
    assert_eq!((status, &outcome["verdict"]), (200, &json!("allow")));
    assert_eq!(hook.reply(), fixture("outputs/allow-always"));
    let (status, late) = answer(&api, &prompt, json!({"decision": "deny"}));
    assert!(status == 409 && late["error"].as_str().unwrap().contains("allowed by api-"), "{late}");
    assert_eq!(
        api.get("/api/log?q=git+init&verdict=allow&by=device")[0]["note"],
        "always: Bash(git init *)"
    );
    assert_eq!(api.get("/api/log?q=nothing"), json!([]));
    assert_eq!(api.get("/api/sessions")[0]["id"], session.id);
}

#[test]
fn loopback_needs_a_token_and_its_own_host_and_origin() {
    let sandbox = sandbox();
    sandbox.write_config("[web]\npublic_url = \"https://desk.example.ts.net\"");
    let api = Http::paired(&sandbox);
    for path in [
        "/api/prompts",
        "/api/events",
        "/api/log",
        "/api/usage",
        "/api/devices",
        "/api/sessions",
        "/page/events",
        "/page/history",
        "/page/usage",
    ] {
        assert_eq!(status_of(&Http::new(&api.url), path), 401, "{path}");
        assert_eq!(status_of(&Http::with_token(&api.url, "aye_wrong"), path), 401, "{path}");
    }
    for (header, value, status) in [
        ("host", "evil.example:8788", 403),
        ("host", "127.0.0.1.evil.example", 403),
        ("host", "localhost:1234", 200),
        ("host", "desk.example.ts.net", 200),
        ("origin", "http://evil.example", 403),
        ("origin", "http://127.0.0.1:3000", 403),
        ("origin", "null", 403),
        ("origin", &api.url, 200),
        ("origin", "https://desk.example.ts.net", 200),
    ] {
        assert_eq!(
            status_of(&api.clone().with_header(header, value), "/api/prompts"),
            status,
            "{header}: {value}"
        );
    }
    let page = Http::new(&api.url).try_raw("GET", "/", "").unwrap();
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert!(
        policy.contains("default-src 'none'")
            && policy.contains("frame-ancestors 'none'")
            && !policy.contains("unsafe")
    );
    assert_eq!(link(&sandbox, "phone").0, "https://desk.example.ts.net");
    assert_eq!(
        sandbox.status().unwrap()["transports"]["phone"],
        Value::Null,
        "the LAN port opened"
    );
}

#[test]
fn a_link_works_once_and_only_a_browser_manages_devices() {
    let sandbox = sandbox();
    let api = Http::paired(&sandbox);
    let (base, code) = link(&sandbox, "web");
    let (status, signed_in) = Http::new(&base).post("/api/sign-in", code.clone());
    assert_eq!((status, Http::new(&base).post("/api/sign-in", code).0), (200, 401));
    let token = signed_in["token"].as_str().unwrap();
    let stored = ["aye.db", "aye.db-wal"]
        .map(|name| std::fs::read(sandbox.data().join(name)).unwrap())
        .concat();
    assert!(!String::from_utf8_lossy(&stored).contains(token));

    let own = format!("/api/devices/{}", signed_in["id"].as_str().unwrap());
    assert_eq!(api.send("DELETE", &own, &Value::Null).0, 403);
    assert_eq!(api.post("/page/invitation", json!({})).0, 403);
    let browser = Http::with_token(&base, token);
    assert_eq!(browser.send("PATCH", &own, &json!({"name": "Kitchen"})).0, 204);
    sandbox.aye(&["stop"]);
    assert_eq!(sandbox.aye_json(&["devices"])[1]["name"], "Kitchen");
}

#[test]
fn bodies_rates_and_connections_are_capped_and_a_flood_locks_no_device_out() {
    let sandbox = sandbox();
    let api = Http::paired(&sandbox);
    let address = api.url.trim_start_matches("http://");
    let mut large = TcpStream::connect(address).unwrap();
    let body = "x".repeat(128 * 1024 + 1);
    write!(
        large,
        "POST /api/sign-in HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
    .unwrap();
    let mut status = [0; 12];
    large.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");

    let stranger = Http::with_token(&api.url, "guess");
    wait_until("the limit", || (0..100).any(|_| status_of(&stranger, "/api/prompts") == 429));
    assert_eq!(status_of(&api, "/api/prompts"), 200);

    aye_os::raise_file_limit();
    let mut crowd: Vec<TcpStream> =
        (0..520).map(|_| TcpStream::connect(address).unwrap()).collect();
    assert_eq!(
        crowd.pop().unwrap().read(&mut [0]).unwrap_or(0),
        0,
        "one connection too many was kept"
    );
    assert_eq!(status_of(&api, "/api/prompts"), 200);
}

#[test]
fn aye_ask_exits_with_the_answer() {
    let sandbox = sandbox();
    let api = Http::paired(&sandbox);
    for (arguments, reply, code, printed) in [
        (&["Deploy?"][..], json!({"decision": "allow"}), 0, ""),
        (
            &["Deploy?", "--json"],
            json!({"decision": "deny", "reason": "Friday"}),
            1,
            "{\"note\":\"Friday\",\"verdict\":\"deny\"}\n",
        ),
        (
            &["Deploy?", "--option", "here", "--option", "there"],
            json!({"decision": "answer", "answers": [{"options": [1]}]}),
            0,
            "there\n",
        ),
    ] {
        let mut ask = sandbox.start_aye(&[&["ask"], arguments].concat());
        let prompt = first_prompt(&api);
        assert_eq!(
            (&prompt["summary"], &prompt["project"]),
            (&json!("Deploy?"), &json!("project"))
        );
        assert_eq!(answer(&api, &prompt, json!({"decision": "terminal"})).0, 400);
        assert_eq!(answer(&api, &prompt, reply).0, 200);
        assert_eq!((ask.wait(), ask.stdout().as_str()), (Some(code), printed));
    }
    assert_eq!(sandbox.start_aye(&["ask", "Deploy?", "--timeout", "1"]).wait(), Some(3));
    assert_eq!(api.get("/api/sessions"), json!([]));
}

#[test]
fn a_script_can_ask_through_the_api_blocking_or_not() {
    let sandbox = sandbox();
    let (script, person) = (Http::paired(&sandbox), Http::paired(&sandbox));
    std::thread::scope(|scope| {
        let asking = scope.spawn(|| script.post("/api/prompts", json!({"question": "Deploy?"})));
        answer(&person, &first_prompt(&person), json!({"decision": "allow"}));
        assert_eq!(asking.join().unwrap().1["verdict"], "allow");
    });
    let (status, prompt) =
        script.post("/api/prompts", json!({"question": "Again?", "wait": false}));
    assert_eq!(status, 202);
    answer(&person, &prompt, json!({"decision": "deny"}));
    assert_eq!(
        script.get(&format!("/api/prompts/{}?wait=60", prompt["id"].as_str().unwrap()))["verdict"],
        "deny"
    );
    assert_eq!(
        script.post("/api/prompts", json!({"question": "Anyone?", "timeout": 0})).1["verdict"],
        "none"
    );
    assert_eq!(script.post("/api/prompts", json!({"question": " "})).0, 400);
}

#[test]
#[cfg(target_os = "linux")]
fn the_agent_cannot_answer_even_with_a_token() {
    let sandbox = sandbox();
    let (api, session) = (Http::paired(&sandbox), Session::new(&sandbox));
    let _hook = session.ask(&bash("make"));
    let prompt = first_prompt(&api);
    let body = r#"{"decision":"allow"}"#;
    let request = format!(
        "POST /api/prompts/{}/answer HTTP/1.1\r\nhost: localhost\r\nauthorization: {}\r\ncontent-length: {}\r\n\r\n{body}",
        prompt["id"].as_str().unwrap(),
        api.headers[0].1,
        body.len(),
    );
    let script = r#"echo '{"session_id":"s","hook_event_name":"SessionStart"}' | CLAUDE_PID=$$ "$0"
        (exec 3<>/dev/tcp/127.0.0.1/$1; printf %s "$2" >&3; head -n 1 <&3); exit"#;
    let mut command = sandbox.command("bash");
    command
        .args(["-c", script])
        .arg(sandbox.program("aye-hook"))
        .args([api.url.rsplit(':').next().unwrap(), &request]);
    let mut agent = Process::start(&mut command);
    agent.wait();
    assert_eq!((agent.stdout().trim(), &first_prompt(&api)), ("HTTP/1.1 403 Forbidden", &prompt));
}

#[test]
fn a_taken_port_disables_the_page_alone() {
    let mut sandbox = sandbox();
    let squatter = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    sandbox.env.insert("AYE_WEB_PORT", squatter.local_addr().unwrap().port().to_string().into());
    assert!(sandbox.aye(&["setup", "--no-open"]).contains("is taken by another program"));
    assert!(sandbox.aye_fails(&["pair", "web"]).contains("web.port"));
    sandbox.aye(&["pair", "tcp"]);
}

#[test]
#[cfg(unix)]
fn setup_and_demo_open_the_page() {
    let mut sandbox = sandbox();
    let script = "printf '#!/bin/sh\\necho \"$1\" >> opened' > browser && chmod +x browser";
    assert!(sandbox.command("sh").args(["-c", script]).status().unwrap().success());
    sandbox.env.insert("BROWSER", sandbox.project.join("browser").into());
    let opened = |index| {
        wait_for("the browser", || {
            Some(
                std::fs::read_to_string(sandbox.project.join("opened"))
                    .ok()?
                    .lines()
                    .nth(index)?
                    .to_owned(),
            )
        })
    };
    assert!(sandbox.aye(&["setup"]).contains(&opened(0)));

    let mut demo = sandbox.start_aye(&["demo"]);
    let link = opened(1);
    let (base, code) = link.split_once("/#code=").unwrap();
    let page = Http::with_token(
        base,
        Http::new(base).post("/api/sign-in", json!({"code": code})).1["token"].as_str().unwrap(),
    );
    for _ in 0..5 {
        page.try_raw(
            "POST",
            &format!("/api/prompts/{}/answer", first_prompt(&page)["id"].as_str().unwrap()),
            r#"{"decision":"deny"}"#,
        )
        .unwrap();
    }
    assert_eq!(demo.wait(), Some(0));
}

#[test]
#[ignore = "needs curl and a network namespace"]
fn https_opens_on_the_lan_only_while_a_device_needs_it_and_follows_the_address() {
    isolate_network();
    join_wifi(20, HOME_ROUTER);
    aye_testkit::ip("link add docker0 type veth peer name inside0");
    aye_testkit::ip("address add 172.17.0.1/16 dev docker0");
    aye_testkit::ip("link set docker0 up");
    let sandbox = sandbox();
    let is_open = |host: &str| TcpStream::connect((host, 8789)).is_ok();
    let _daemon = sandbox.start_daemon();
    assert!(!is_open("192.168.1.20"));

    let pairing = sandbox.aye_json(&["pair", "api", "--lan"]);
    assert!(pairing["url"] == "https://192.168.1.20:8789" && !is_open("172.17.0.1"));
    let [token, certificate] =
        ["token", "certificate"].map(|field| pairing[field].as_str().unwrap());
    let curl = |trust: &[&str], host: &str| {
        let mut curl = sandbox.command("curl");
        curl.args(trust).args([
            "-sS",
            "-H",
            &format!("Authorization: Bearer {token}"),
            &format!("https://{host}:8789/api/prompts"),
        ]);
        String::from_utf8(curl.output().unwrap().stdout).unwrap()
    };
    assert_eq!(curl(&["--cacert", certificate], "192.168.1.20"), "[]");
    let before = std::fs::read(certificate).unwrap();

    aye_testkit::ip("link delete docker0");
    join_wifi(21, HOME_ROUTER);
    wait_until("the new address", || is_open("192.168.1.21"));
    assert_eq!(
        (curl(&["--insecure"], "192.168.1.21").as_str(), std::fs::read(certificate).unwrap()),
        ("[]", before)
    );
    assert!(
        sandbox.aye(&["status"]).contains("it is now at 192.168.1.21; run `aye pair phone` again")
    );
    sandbox.aye(&["revoke", pairing["id"].as_str().unwrap()]);
    wait_until("the port to close", || !is_open("192.168.1.21"));
}

#[test]
fn every_refusal_is_json_and_a_wrong_method_names_the_right_ones() {
    let sandbox = sandbox();
    let api = Http::paired(&sandbox);
    for (method, path, expected, words) in [
        ("GET", "/api/log?limit=many", 400, "limit"),
        ("GET", "/api/usage?since=May", 400, "since"),
        ("GET", "/api/prompts/%FF", 400, "UTF-8"),
        ("PUT", "/api/prompts", 405, "Method Not Allowed"),
    ] {
        let (status, reply) = api.send(method, path, &Value::Null);
        assert!(
            status == expected && reply["error"].as_str().is_some_and(|it| it.contains(words)),
            "{path}: {status} {reply}"
        );
    }
    let refusal = api.try_raw("PUT", "/api/prompts", "").unwrap();
    assert_eq!(refusal.headers()["allow"], "GET,HEAD,POST");
    assert_eq!(refusal.headers()["content-type"], "application/json");
}

#[test]
fn the_page_comes_in_the_language_that_the_browser_wants_most() {
    let sandbox = sandbox();
    let api = Http::paired(&sandbox);
    for (accepted, path, expected) in [
        ("de, ZH-cn;q=0.9, en;q=0.8", "/", "zh-Hans"),
        ("en;q=0.3, zh; q=0.7", "/", "zh-Hans"),
        ("zh;q=0", "/", "en"),
        ("zha", "/", "en"),
        ("zh", "/?lang=en", "en"),
    ] {
        let (_, page) =
            api.clone().with_header("accept-language", accepted).send("GET", path, &Value::Null);
        assert!(
            page.as_str().unwrap().contains(&format!("<html lang=\"{expected}\"")),
            "{accepted}"
        );
    }
}
