-- What each recent write answered, by the key that its sender gave it. It commits with the write, so one whose reply
-- was lost can be sent again and is neither lost nor done twice.
CREATE TABLE pgrecall.receipts (
    owner text NOT NULL DEFAULT current_user,
    key text NOT NULL,
    answer text NOT NULL,
    written_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (owner, key)
);
ALTER TABLE pgrecall.receipts ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON pgrecall.receipts USING (owner = current_user);
