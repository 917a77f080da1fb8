BEGIN TRANSACTION;
CREATE TABLE history (
    id INTEGER PRIMARY KEY, name TEXT, url TEXT, package TEXT, path TEXT, size INTEGER, finished_at REAL, link_hash TEXT
);
INSERT INTO "history" VALUES(1,'b.bin','https://example.org/b.bin','Trip','/downloads/Trip/b.bin',5,1800000009.0,'00000000000000000000000000000002');
CREATE TABLE items (id INTEGER PRIMARY KEY AUTOINCREMENT, record TEXT NOT NULL);
INSERT INTO "items" VALUES(1,'{"id":1,"package_id":1,"link":{"url":"https://example.org/a.zip?token=t","headers":{"https://example.org":{"Cookie":"id=1"}},"final_url":"https://cdn.example.org/a"},"key":"00000000000000000000000000000001","folder":"/downloads/Trip","drive":"/","name":"a.zip","added_at":1800000000.0,"status":"paused","chosen_name":"a.zip","checksum":["md5","00000000000000000000000000000000"],"connections":4,"speed_limit":1000,"click":true,"page_url":"https://example.org/","cookie_store":"firefox-container-1","link_hash":"00000000000000000000000000000001","position":1,"working_name":"a.zip","bytes_total":900,"held":[[0,100],[500,600]],"last_error":"It went silent.","retries":2,"history":{"counts":{"timeout":2},"best_bytes":200}}');
INSERT INTO "items" VALUES(2,'{"id":2,"package_id":1,"link":{"url":"https://example.org/b.bin"},"key":"00000000000000000000000000000002","folder":"/downloads/Trip","drive":"/","name":"b.bin","added_at":1800000000.0,"status":"completed","link_hash":"00000000000000000000000000000002","position":2,"bytes_total":5,"held":[[0,5]],"path":"/downloads/Trip/b.bin","verified":"sha256, from the server","finished_at":1800000009.0}');
INSERT INTO "items" VALUES(3,'{"id":3,"package_id":1,"link":{"url":"https://example.org/c.bin"},"key":"00000000000000000000000000000003","folder":"/downloads/Trip","drive":"/","name":"c.bin","added_at":1800000000.0,"status":"failed","link_hash":"00000000000000000000000000000003","position":3,"error":"example.org answered 404.","error_kind":"not_found"}');
INSERT INTO "items" VALUES(4,'{"id":4,"package_id":1,"link":{"url":"ftp://example.org/d.iso","headers":{"ftp://example.org":{"Authorization":"Basic YWRhOnB3"}},"mirrors":["https://example.net/d.iso"],"size":20,"pieces":["md5",10,["11111111111111111111111111111111","22222222222222222222222222222222"]]},"key":"00000000000000000000000000000004","folder":"/downloads/Trip","drive":"/","name":"d.iso","added_at":1800000000.0,"status":"paused","link_hash":"00000000000000000000000000000004","position":4,"part_of":9,"expansions":1}');
INSERT INTO "items" VALUES(5,'{"id":5,"package_id":1,"link":{"url":"https://example.org/e.m3u8","media":"720"},"key":"00000000000000000000000000000005","folder":"/downloads/Trip","drive":"/","name":"e.mp4","added_at":1800000000.0,"status":"paused","link_hash":"00000000000000000000000000000005","position":5}');
INSERT INTO "items" VALUES(6,'{"id":6,"package_id":1,"link":{"url":"magnet:?xt=urn:btih:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"},"key":"00000000000000000000000000000006","folder":"/downloads/Trip","drive":"/","name":"f.flac","added_at":1800000000.0,"status":"paused","link_hash":"00000000000000000000000000000006","position":6,"resolution":{"label":"Real-Debrid (ada)","account":"acc","direct_url":"https://dl.example.org/f","jobs":{"acc":"JOB"},"path":"f.flac","handles":{"acc":"https://example.org/h"}}}');
INSERT INTO "items" VALUES(7,'{"id":7,"package_id":1,"link":{"url":"https://example.org/g.7z"},"key":"00000000000000000000000000000007","folder":"/downloads/Trip","drive":"/","name":"g.7z","added_at":1800000000.0,"status":"completed","checksum":["crc32","00000000"],"link_hash":"00000000000000000000000000000007","position":7,"bytes_total":5,"held":[[0,5]],"path":"/downloads/Trip/g.7z","checksum_source":"g.sfv","unpacking":{"state":"done","folder":"/downloads/Trip/g","cleaned":true}}');
CREATE TABLE packages (id INTEGER PRIMARY KEY AUTOINCREMENT, record TEXT NOT NULL);
INSERT INTO "packages" VALUES(1,'{"id":1,"name":"Trip","folder":"/downloads/Trip","drive":"/","position":1,"priority":"high","password":"sesame","extract":true,"named":true}');
CREATE TABLE state (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
INSERT INTO "state" VALUES(1,'{"mode":"paused","files":1,"bytes":5}');
CREATE INDEX history_by_link ON history (link_hash);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('packages',1);
INSERT INTO "sqlite_sequence" VALUES('items',7);
COMMIT;
PRAGMA user_version = 3;
