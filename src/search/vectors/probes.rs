//! Questions, each with the note that answers it, on which every model is calibrated. They are model-written.

pub const PROBES: [(&str, &str); 24] = [
    (
        "the app crashes when I rotate the phone on the map screen",
        "The map view must save its camera before a configuration change, or the activity dies on rotation.",
    ),
    ("can we bump the minimum Python version?", "We stay on Python 3.9 until the last customer has left Debian 11."),
    (
        "write a migration that adds a column to the events table",
        "Schema changes to large tables run online in batches, since a lock once stopped all writes for an hour.",
    ),
    (
        "why is the nightly job so slow now",
        "The overnight report scans every partition since the date filter was wrapped in a function.",
    ),
    (
        "add a button for deleting a workspace",
        "Destructive actions always get a confirmation dialog in which the user types the name.",
    ),
    (
        "users say they get logged out all the time",
        "Refresh tokens are single use, so two open tabs revoke each other's session.",
    ),
    (
        "open a pull request for this",
        "Branches are squashed on merge, and the title must start with the ticket number.",
    ),
    (
        "the container image is huge, make it smaller",
        "The Dockerfile uses a separate build stage, and only the static binary is copied into the final one.",
    ),
    (
        "how should I format amounts of money here?",
        "Prices are integers in cents, and become decimals only in the view.",
    ),
    (
        "this test fails about one run in five",
        "The scheduler suite is flaky because it sleeps instead of advancing the fake clock.",
    ),
    (
        "translate the new onboarding strings",
        "Only the English locale file is edited by hand. The other languages come from the agency every Friday.",
    ),
    (
        "uploading a big video gives a 413",
        "The proxy refuses bodies over 20 MB, so large files go straight to the bucket with a signed URL.",
    ),
    (
        "who do I ask about the firewall rules",
        "Network changes need approval from the security team, through their intake form.",
    ),
    (
        "let's try a different charting library",
        "We chose uPlot for graphs after the others froze with a hundred thousand points.",
    ),
    (
        "memory keeps growing in the websocket server",
        "Listeners leaked because closed connections were never unsubscribed from the bus.",
    ),
    (
        "cut a new version and publish it",
        "A release is made by pushing a signed tag. The pipeline then uploads the package.",
    ),
    (
        "the meeting shows up an hour late for people in London",
        "Appointments are stored with their time zone's name, as a fixed offset breaks at daylight saving.",
    ),
    (
        "add some debug output to the signup handler",
        "Never log e-mail addresses or other personal data. Use the hashed account id.",
    ),
    (
        "the model's validation accuracy looks too good",
        "The training and evaluation splits overlapped, because rows of one patient landed in both.",
    ),
    (
        "screen readers skip the sidebar menu",
        "Every interactive element needs an ARIA label and must be reachable by keyboard.",
    ),
    (
        "we keep getting throttled by the weather provider",
        "The forecast API allows sixty calls a minute, so responses are cached and retried with backoff.",
    ),
    (
        "the firmware hangs after waking from sleep",
        "The I2C bus has to be reset on resume, or the sensor holds the clock line low.",
    ),
    (
        "restore yesterday's copy of the wiki",
        "Backups are encrypted snapshots kept for thirty days, and the key is in the vault.",
    ),
    ("explain this function in a comment", "The user wants few code comments, and only ones that give a reason."),
];
