-- Variables stand for names, literals and parts of either, in any case.
DEFINE Env = 'eu';
DEFINE copies = '2';
DEFINE least = '-3';
DEFINE label = 'o''clock';
DEFINE quoted = '''north''';
DEFINE topic = 'visits-${env}';
SHOW VARIABLES;
CREATE STREAM visits_${ENV} (shop VARCHAR KEY, `n ${env}` INT) WITH (KAFKA_TOPIC='${topic}', PARTITIONS=${copies});
SHOW STREAMS;
INSERT INTO visits_${env} VALUES (${quoted}, 1-${least}), ('${label}', ${least});
SELECT * FROM visits_${env};

-- What is stored keeps the values that it was made with.
CREATE VIEW busy AS SELECT shop, '${label}' AS label, 1-${least} AS four FROM visits_${env} WHERE "n ${env}" > ${least};
CREATE TABLE tally AS SELECT shop, count(*) * ${copies} AS n FROM visits_${env} GROUP BY shop;
DEFINE label = 'changed';
\restart
SELECT * FROM busy;
DESCRIBE tally EXTENDED;

-- In quotes, a name that is not defined is left alone, and a second dollar keeps one that is.
DEFINE word = 'x';
SELECT '${other}' AS a, '$${word}' AS b, '${word}${word}' AS c; -- ${nothing} in a comment
SELECT ${other};

-- No value adds to a statement.
DEFINE sly = '1; DROP VIEW busy';
SELECT ${sly};
SELECT '${sly}' AS harmless;
DEFINE nothing = '';
SELECT ${nothing};
UNDEFINE word;
UNDEFINE word;
SELECT ${word};
DEFINE "a b" = 'c';
DEFINE n = 3;

-- Also in a query of the catalogs, which folds to lower case whatever the session does.
SET identifier_case = 'upper';
DEFINE wanted = 'pg_catalog';
SELECT nspname FROM pg_namespace WHERE nspname = '${wanted}';
