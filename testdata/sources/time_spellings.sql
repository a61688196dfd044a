-- Every line but the last two spells the same second. An unreadable time never becomes 1970.
CREATE STREAM s (spelling VARCHAR, ts TIMESTAMP) WITH (CONNECTOR='file', PATH='data/times.jsonl', FORMAT='JSON');
SELECT * FROM s;
