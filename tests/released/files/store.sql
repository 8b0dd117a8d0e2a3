BEGIN TRANSACTION;
CREATE TABLE graphify_outcomes (
	id INTEGER NOT NULL, 
	suggestion TEXT NOT NULL, 
	recorded BIGINT NOT NULL, 
	success BOOLEAN NOT NULL, 
	correction BOOLEAN NOT NULL, 
	terms JSON NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "graphify_outcomes" VALUES(1,'p-4cf9a803a15d',1798276766,1,0,'{"841ada184837a68a": ""}');
INSERT INTO "graphify_outcomes" VALUES(2,'e-076fc6c0633f',1798276766,1,0,'{}');
INSERT INTO "graphify_outcomes" VALUES(3,'p-4cf9a803a15d',1798276766,1,0,'{"2f93ba131aab2a42": "order", "841ada184837a68a": ""}');
INSERT INTO "graphify_outcomes" VALUES(4,'e-076fc6c0633f',1798276766,1,0,'{}');
INSERT INTO "graphify_outcomes" VALUES(5,'p-4cf9a803a15d',1798276766,1,0,'{"301b88cdf2cc0718": "", "4ef722ece46c125d": "", "6889e8d1d0a062e6": "", "70da69abe4b95dab": "delivery", "841ada184837a68a": "", "9ef99d84319afae4": "", "dbd198f99bbdf47e": "get"}');
INSERT INTO "graphify_outcomes" VALUES(6,'e-076fc6c0633f',1798276766,1,0,'{}');
INSERT INTO "graphify_outcomes" VALUES(7,'p-3756d4e69467',1798276766,1,0,'{"2f93ba131aab2a42": "order", "e202556e7fd6b934": ""}');
INSERT INTO "graphify_outcomes" VALUES(8,'p-3756d4e69467',1798276766,1,0,'{"2f93ba131aab2a42": "order", "e202556e7fd6b934": ""}');
INSERT INTO "graphify_outcomes" VALUES(9,'p-e9b75301b2c2',1798276766,1,1,'{"757e6739832805e3": "", "c59e238362200fbd": ""}');
INSERT INTO "graphify_outcomes" VALUES(10,'p-e9b75301b2c2',1798276766,1,1,'{"757e6739832805e3": "", "c59e238362200fbd": ""}');
INSERT INTO "graphify_outcomes" VALUES(11,'p-9819e0459376',1798276766,1,0,'{"ab321859038770a2": ""}');
INSERT INTO "graphify_outcomes" VALUES(12,'p-9819e0459376',1798276766,1,0,'{"ab321859038770a2": ""}');
INSERT INTO "graphify_outcomes" VALUES(13,'p-993f2f99d4c9',1798276766,1,0,'{"cb41b9a06e57cf37": ""}');
INSERT INTO "graphify_outcomes" VALUES(14,'p-65de8482494c',1798276766,0,0,'{"6c87899dead3912e": ""}');
CREATE TABLE graphify_settings (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "graphify_settings" VALUES('version','1');
INSERT INTO "graphify_settings" VALUES('revision','99c85d785f2cf92a8f918c4edeab8440a5fa774540c2b56f5313deeda315062b');
INSERT INTO "graphify_settings" VALUES('key','97329ebbbe441ed2a6a97459be9ed8a354d44e36023404e13320a1d887fb05fb');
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
INSERT INTO "graphify_suggestions" VALUES('p-4cf9a803a15d','getDelivery',NULL,3,0,0,'{"2f93ba131aab2a42": [1, 1, "order"], "301b88cdf2cc0718": [1, 1, ""], "4ef722ece46c125d": [1, 1, ""], "6889e8d1d0a062e6": [1, 1, ""], "70da69abe4b95dab": [1, 1, "delivery"], "841ada184837a68a": [3, 3, ""], "9ef99d84319afae4": [1, 1, ""], "dbd198f99bbdf47e": [1, 1, "get"]}','promoted','{"id": "p-4cf9a803a15d", "tool": "getDelivery", "terms": {"2f93ba131aab2a42": 1, "301b88cdf2cc0718": 1, "4ef722ece46c125d": 1, "6889e8d1d0a062e6": 1, "70da69abe4b95dab": 1, "841ada184837a68a": 3, "9ef99d84319afae4": 1, "dbd198f99bbdf47e": 1}}');
INSERT INTO "graphify_suggestions" VALUES('e-076fc6c0633f','getDelivery','open_session',3,0,0,'{}','promoted','{"id": "e-076fc6c0633f", "tool": "getDelivery", "previous": "open_session"}');
INSERT INTO "graphify_suggestions" VALUES('p-3756d4e69467','cancelOrder',NULL,2,0,0,'{"2f93ba131aab2a42": [2, 2, "order"], "e202556e7fd6b934": [2, 2, ""]}','promoted','{"id": "p-3756d4e69467", "tool": "cancelOrder", "terms": {"2f93ba131aab2a42": 2, "e202556e7fd6b934": 2}}');
INSERT INTO "graphify_suggestions" VALUES('p-e9b75301b2c2','search_tickets',NULL,2,0,2,'{"757e6739832805e3": [2, 2, ""], "c59e238362200fbd": [2, 2, ""]}','promoted','{"id": "p-e9b75301b2c2", "tool": "search_tickets", "terms": {"757e6739832805e3": 2, "c59e238362200fbd": 2}}');
INSERT INTO "graphify_suggestions" VALUES('p-9819e0459376','get_voucher',NULL,2,0,0,'{"ab321859038770a2": [2, 2, ""]}',NULL,NULL);
INSERT INTO "graphify_suggestions" VALUES('p-993f2f99d4c9','getStock',NULL,1,0,0,'{"cb41b9a06e57cf37": [1, 1, ""]}',NULL,NULL);
INSERT INTO "graphify_suggestions" VALUES('p-65de8482494c','listOrders',NULL,0,1,0,'{"6c87899dead3912e": [1, 0, ""]}','rejected',NULL);
CREATE INDEX ix_graphify_suggestions_tool ON graphify_suggestions (tool);
CREATE INDEX ix_graphify_outcomes_suggestion ON graphify_outcomes (suggestion);
CREATE INDEX ix_graphify_outcomes_recorded ON graphify_outcomes (recorded);
COMMIT;
