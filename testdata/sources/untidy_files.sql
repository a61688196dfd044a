-- The same two rows, as programs and spreadsheets save them.
CREATE STREAM plain (id INTEGER, name VARCHAR, day DATE) WITH (CONNECTOR='file', PATH='data/plain.csv', FORMAT='CSV');
SELECT * FROM plain;

-- A title, semicolons, another case and order, an empty row, quoted numbers and months by name.
CREATE STREAM sheet (id INTEGER, name VARCHAR, day DATE) WITH (CONNECTOR='file', PATH='data/sheet.csv', FORMAT='CSV');
SELECT * FROM sheet;

-- A space after each comma.
CREATE STREAM padded (id INTEGER, name VARCHAR, day DATE) WITH (CONNECTOR='file', PATH='data/padded.csv', FORMAT='CSV');
SELECT * FROM padded;

-- A misspelt column is not NULL in silence.
CREATE STREAM misspelt (id INTEGER, nmae VARCHAR) WITH (CONNECTOR='file', PATH='data/plain.csv', FORMAT='CSV');
SELECT * FROM misspelt;

-- In JSON, a field that is always null or sometimes missing is no mistake.
CREATE STREAM sparse (id INTEGER, nmae VARCHAR, note VARCHAR, rare INTEGER) WITH (CONNECTOR='file', PATH='data/sparse.jsonl', FORMAT='JSON');
SELECT * FROM sparse;
