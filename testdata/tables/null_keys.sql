-- A file or a topic can hold a NULL key, and it is a row like any other.
CREATE TABLE fees (code VARCHAR PRIMARY KEY, fee INT) WITH (CONNECTOR='file', PATH='data/fees.jsonl');
SELECT * FROM fees ORDER BY code;

-- But a full join would have two rows of that key, one from each side. They are set aside.
CREATE TABLE other (code VARCHAR PRIMARY KEY, fee INT) WITH (CONNECTOR='file', PATH='data/fees.jsonl');
CREATE TABLE paired AS SELECT * FROM fees FULL JOIN other ON fees.code = other.code;
SELECT * FROM paired;
SELECT source, reason, detail FROM chronos.rejects ORDER BY source;
