"""Pairs of notes whose verdict hangs on a heading, a list, or what a negation governs."""

ABOUT_ONE_THING = [
    ("## Versions\n- Pillow: 10.2.0\n- Mako: 1.3.2", "The site is pinned to Mako 1.1.6."),
    ("Installed:\n\n- Gunicorn: 22.0\n- Uvloop: 0.19", "We stay on Gunicorn 20.1 for the sake of the old plugin."),
    ("Logs are written as JSON by default.", "Write logs in logfmt by default."),
    ("Receipts are sent as PDF by default.", "Send receipts in HTML by default."),
    ("# Memcached\n- Port: 11211", "Memcached listens on port 11311."),
    ("Avatars are cropped to 256 pixels.", "Crop avatars to 512 pixels."),
    ("Use `freeze_clock` in scheduler specs.", "Scheduler specs must not use `freeze_clock`."),
    ("Clean up with `onExit` instead of `atClose`.", "Clean up with `atClose`, not `onExit`."),
    ("上传文件最大 10 MB。", "上传文件最大 50 MB。"),
]
ABOUT_TWO_THINGS = [
    ("Login was down.\n\nReported on: 2026-02-03", "Search was slow.\n\nReported on: 2026-02-11"),
    ("# Lost webhooks\n- Severity: high\n- Owner: Ana", "# Blurry icons\n- Severity: low\n- Owner: Raj"),
    ("The build fails on:\n- Invalid locale file names", "The lint script:\n- Validates locale file names"),
    ("The gateway rejects:\n- Unsigned partner callbacks", "The archive keeps:\n- Signed partner callbacks"),
    ("## Versions\n- Protobuf: 4.2.1", "The theme file is plain text:\n- NOT Protobuf (edited by hand)"),
    ("`parse_row` reads a record from a file.", "`parse_rows` reads a record from a string."),
    ("## Broker\nTimeout: 30s", "## Mailer\nTimeout: 5s"),
    ("The first release is read-only, with no editing.", "The user chose a read-only first release over editing."),
    ("The kiosk is offline, with no sync.", "We picked an offline kiosk rather than sync."),
    ("第一版是只读的，不支持编辑。", "用户选择了只读的第一版，而不是编辑。"),
    ("不要直接改线上配置，先提交评审。", "改动先提交评审。"),
    ("## Staging\nThe scheduler has 2 workers.", "## Production\nThe scheduler has 16 workers."),
    ("On 2026-02-03 checkout was down for 20 minutes.", "On 2026-03-09 checkout was down for 5 minutes."),
    ("~~~\nretries = 3\n~~~\nThat is the sample.", "~~~\nretries = 9\n~~~\nTake it as a template."),
]
