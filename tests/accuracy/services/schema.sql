-- SPDX-License-Identifier: GPL-2.0-only
-- Functions that write the log of ../judge/truth.py to the server's own.
CREATE TABLE account AS SELECT 0 AS balance;

CREATE FUNCTION now_ns() RETURNS bigint LANGUAGE sql AS
	'SELECT (extract(epoch FROM clock_timestamp()) * 1e9)::bigint';

CREATE FUNCTION spin(key text, ms int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	start bigint := now_ns();
	due bigint := start + ms * 1000000;
BEGIN
	WHILE now_ns() < due LOOP
	END LOOP;
	RAISE LOG 'work % % % cpu % %', key, pg_backend_pid(), pg_backend_pid(), start, due;
END $$;

-- Takes the row's lock, and sleeps with it.
CREATE FUNCTION hold_row(key text, ms int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	asked bigint := now_ns();
	got bigint;
	due bigint;
BEGIN
	UPDATE account SET balance = balance + 1;
	got := now_ns();
	due := got + ms * 1000000;
	PERFORM pg_sleep(ms / 1000.0);
	RAISE LOG 'work % % % sleep % %', key, pg_backend_pid(), pg_backend_pid(), got, due;
	RAISE LOG 'turn % row lock 1 % % %', key, asked, got, due;
END $$;
