-- A store as version 1 wrote it. Never change this file.
CREATE TABLE graphify_outcomes (
	id INTEGER NOT NULL,
	suggestion TEXT NOT NULL,
	recorded BIGINT NOT NULL,
	success BOOLEAN NOT NULL,
	correction BOOLEAN NOT NULL,
	terms JSON NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO graphify_outcomes (suggestion, recorded, success, correction, terms) VALUES('p-98d6fe0390b8',1798232956,'1','0','{"0b0d010081087e8e": "", "9a92ea321134416b": "", "cb7259fd28de6285": "parcel"}');
INSERT INTO graphify_outcomes (suggestion, recorded, success, correction, terms) VALUES('e-c1bac66196cd',1798232956,'1','0','{}');
INSERT INTO graphify_outcomes (suggestion, recorded, success, correction, terms) VALUES('p-98d6fe0390b8',1798232956,'1','0','{"0b0d010081087e8e": "", "9a92ea321134416b": "", "cb7259fd28de6285": "parcel"}');
INSERT INTO graphify_outcomes (suggestion, recorded, success, correction, terms) VALUES('e-c1bac66196cd',1798232956,'1','0','{}');
INSERT INTO graphify_outcomes (suggestion, recorded, success, correction, terms) VALUES('p-98d6fe0390b8',1798232956,'1','0','{"0b0d010081087e8e": "", "9a92ea321134416b": "", "cb7259fd28de6285": "parcel"}');
INSERT INTO graphify_outcomes (suggestion, recorded, success, correction, terms) VALUES('e-c1bac66196cd',1798232956,'1','0','{}');
INSERT INTO graphify_outcomes (suggestion, recorded, success, correction, terms) VALUES('p-f517c49c333c',1798232956,'0','0','{"1e78ee1964e9866d": ""}');
CREATE TABLE graphify_settings (
	name TEXT NOT NULL,
	value TEXT NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "graphify_settings" VALUES('version','1');
INSERT INTO "graphify_settings" VALUES('revision','3cc705bf88ac1f796dd8f04eaa3921accc3a5aa2c7b6a4d77d122abc29fb508c');
INSERT INTO "graphify_settings" VALUES('key','b08974645d4d612c64381a7ffaa3caef0e09d3ba5aba9cc29c97dc1392bbcc2f');
CREATE TABLE graphify_suggestions (
	id TEXT NOT NULL,
	tool TEXT NOT NULL,
	previous TEXT,
	successes BIGINT NOT NULL,
	failures BIGINT NOT NULL,
	corrections BIGINT NOT NULL,
	terms JSON NOT NULL,
	decision TEXT,
	promotion JSON,
	PRIMARY KEY (id)
);
INSERT INTO "graphify_suggestions" VALUES('p-98d6fe0390b8','track_parcel',NULL,3,0,0,'{"0b0d010081087e8e": [3, 3, ""], "9a92ea321134416b": [3, 3, ""], "cb7259fd28de6285": [3, 3, "parcel"]}','promoted','{"id": "p-98d6fe0390b8", "tool": "track_parcel", "terms": {"0b0d010081087e8e": 3, "9a92ea321134416b": 3, "cb7259fd28de6285": 3}}');
INSERT INTO "graphify_suggestions" VALUES('e-c1bac66196cd','track_parcel','list_orders',3,0,0,'{}','promoted','{"id": "e-c1bac66196cd", "tool": "track_parcel", "previous": "list_orders"}');
INSERT INTO "graphify_suggestions" VALUES('p-f517c49c333c','list_orders',NULL,0,1,0,'{"1e78ee1964e9866d": [1, 0, ""]}','rejected',NULL);
CREATE INDEX ix_graphify_suggestions_tool ON graphify_suggestions (tool);
CREATE INDEX ix_graphify_outcomes_recorded ON graphify_outcomes (recorded);
CREATE INDEX ix_graphify_outcomes_suggestion ON graphify_outcomes (suggestion);
