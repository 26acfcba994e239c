package cli

const conventions = `Any id can be cut to a unique start, such as run_5k2. A flag that takes a list has commas between its items, or is repeated.

A duration is short, as in 90s, 45m, 24h, 7d or 1d12h, or in words, as in "2 hours", "1.5 days" or "1 day and 12 hours".
A month is 30 days, and a year 365. Forms, the config and the API take the same.

A date is such as 2026-03-31, "31 Mar 2026", 31.3.2026, "2026-03-31 14:30", 2026-03, 2026, today or yesterday, or is in RFC 3339.
One that can be read in two ways, such as 01/02/2026, is refused.

Files and standard input that are read as text are UTF-8, or UTF-16 with a byte order mark. Answers to prompts can come from a pipe, one a line.

With --json a command prints the API's record, or {"items": [...]}, and nothing else on standard output. Progress and errors go to standard error.
Without it, control, direction and zero-width characters are spelled out, and each line of a body or an answer starts with │,
so that it cannot pass for a header or a prompt.

If you have a passkey, a command that needs it opens a page and waits for you to sign. With --json it fails with the page's address,
and succeeds if you run it again after signing.

The exit status is 0 on success and 1 on any failure. A command's own help says if an outcome, such as a denied call, counts as one.`

// environment has a place for the variables that stand for flags.
const environment = `Each of these stands for a flag, in every command that has it. The flag wins. The owner's token goes only to the address
that is recorded beside it in the data folder, so any other server needs a token too.

%s
Commands also read:

    VISUAL, EDITOR  The editor that countersign edit opens. Without either, it is vi, or Notepad on Windows.
    BROWSER         The program that opens the page on which you sign with a passkey.

The server and its workers read the variables that the config names, and:

    OPENAI_API_KEY, ANTHROPIC_API_KEY    The key for a model at that provider.
    OPENAI_BASE_URL, ANTHROPIC_BASE_URL  Another endpoint for a --model that the config does not list. A name that starts with claude-
                                         is Anthropic's, unless OPENAI_BASE_URL is set and neither of Anthropic's variables is.
    COUNTERSIGN_METRICS_TOKEN            The bearer token that Prometheus must send.
    OTEL_EXPORTER_OTLP_ENDPOINT          Turns traces on, as does OTEL_EXPORTER_OTLP_TRACES_ENDPOINT. OpenTelemetry's usual
                                         variables for headers, sampling and the service's name apply.
    OTEL_EXPORTER_OTLP_PROTOCOL          Either http/protobuf, which is the default, or grpc.
    SSL_CERT_FILE                        On Linux, the certificates of a private authority, as for a mail server.

With --temporal-address they also read these, but neither TEMPORAL_ADDRESS nor temporal.toml:

    TEMPORAL_NAMESPACE                The namespace, which must exist. Without it, the one called default.
    TEMPORAL_API_KEY                  An API key, which turns TLS on.
    TEMPORAL_TLS                      Either true or false.
    TEMPORAL_TLS_SERVER_CA_CERT_PATH  The authority of a private certificate.
    TEMPORAL_TLS_SERVER_NAME          The name that such a certificate has.
    TEMPORAL_TLS_CLIENT_CERT_PATH     The certificate for mutual TLS.
    TEMPORAL_TLS_CLIENT_KEY_PATH      Its key.`
