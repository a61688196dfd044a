-- Precedence and integer division are PostgreSQL's: 14, 3, -3, -1, 4, 64.
SELECT 2 + 3 * 4 AS a, 7 / 2 AS b, -7 / 2 AS c, -7 % 2 AS d, -2 ^ 2 AS e, 2 ^ 3 ^ 2 AS f;

-- Decimals are exact, and doubles are not.
SELECT 0.1 + 0.2 AS exact, 0.1::DOUBLE + 0.2::DOUBLE AS binary, 1.50 * 2.0 AS product, 1 / 8.0 AS quotient;

-- Doubles give NaN and Infinity.
SELECT 1::DOUBLE / 0 AS a, -1::DOUBLE / 0 AS b, sqrt(-1) AS c;

-- Halves of a decimal go away from zero: 3, -3, 1.01, -2, 2, 3.
SELECT round(2.5) AS a, round(-2.5) AS b, round(1.005, 2) AS c, floor(-1.5) AS d, ceil(1.2) AS e, abs(-3) AS f;

-- Overflow is an error, and a wider type is the way out.
SELECT 2147483647 + 1;
SELECT 2147483647::BIGINT + 1 AS wide;
SELECT 9223372036854775807 + 1;
SELECT 1 / 0;
