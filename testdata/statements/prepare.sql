CREATE TABLE prices (id INTEGER PRIMARY KEY, price DECIMAL(6,2));
PREPARE put AS INSERT INTO prices VALUES ($1, $2);
EXECUTE put (1, 9.99);
EXECUTE put ('2', '0.5');
PREPARE cheaper (DECIMAL(6,2)) AS SELECT id, price FROM prices WHERE price < $1 ORDER BY id;
EXECUTE cheaper (5 * 2);
PREPARE raise AS UPDATE prices SET price = price + $2 WHERE id = $1;
EXECUTE raise (1, 0.01);
EXECUTE cheaper (10);
EXECUTE cheaper;
PREPARE put AS SELECT 1;
DEALLOCATE put;
EXECUTE put (3, 1);

-- Rights are checked each time.
CREATE USER ann;
SET ROLE ann;
SHOW is_superuser;
EXECUTE cheaper (10);
RESET ROLE;
SHOW is_superuser;

INSERT INTO prices VALUES (3, 1) RETURNING id;
INSERT INTO prices VALUES (3, 1) ON CONFLICT DO NOTHING;
DISCARD ALL;
EXECUTE cheaper (10);
