BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('1');
CREATE TABLE decisions (
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	id TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	caller TEXT NOT NULL, 
	audit BOOLEAN NOT NULL, 
	erased BOOLEAN NOT NULL, 
	expires BOOLEAN NOT NULL, 
	has_text BOOLEAN NOT NULL, 
	model TEXT, 
	numbers JSON NOT NULL, 
	text JSON, 
	UNIQUE (id)
);
INSERT INTO "decisions" VALUES(1,'447805ad1ded40788ce3d83c7d4807d3',1.79822673814485573763e+09,'',0,0,0,1,'main','{"decision": {"id": "447805ad1ded40788ce3d83c7d4807d3", "model": "main", "answer": "C", "answer_text": "[not stored]", "confidence": 0.8200000000000001, "abstain": true, "reason": "low_confidence", "threshold": 1.0, "method": "mixture", "alpha": 0.4, "signals": {"linguistic": 0.9, "surrogate": 0.7000000000000001, "surrogates": {"llama": {"A": 0.09999999999999999, "B": 0.09999999999999999, "C": 0.7000000000000001, "D": 0.09999999999999999}}, "opinions": {}, "samples": []}, "degraded": [], "guarantee": null, "metadata": null}, "record": {"id": "19a62e46b1cb3a3f24beb633", "answer": "C", "stated_confidence": 0.9, "surrogates": {"llama": {"A": 0.09999999999999999, "B": 0.09999999999999999, "C": 0.7000000000000001, "D": 0.09999999999999999}}, "stamp": {"form": "generated, options", "model": "main", "prompt": "5312b4e67331", "surrogate llama": "HuggingFaceTB/SmolLM2-135M-Instruct", "surrogate prompt": "d1c7bcc1216a"}, "opinions": {}, "samples": [], "degraded": []}, "question": {"text": "", "options": {"A": "Option A", "B": "Option B", "C": "Option C", "D": "Option D"}, "context": null}, "threshold": 1.0}','{"decision": {"id": "447805ad1ded40788ce3d83c7d4807d3", "model": "main", "answer": "C", "answer_text": "Carbon dioxide", "confidence": 0.8200000000000001, "abstain": true, "reason": "low_confidence", "threshold": 1.0, "method": "mixture", "alpha": 0.4, "signals": {"linguistic": 0.9, "surrogate": 0.7000000000000001, "surrogates": {"llama": {"A": 0.09999999999999999, "B": 0.09999999999999999, "C": 0.7000000000000001, "D": 0.09999999999999999}}, "opinions": {}, "samples": []}, "degraded": [], "guarantee": null, "metadata": null}, "record": {"id": "19a62e46b1cb3a3f24beb633", "answer": "C", "stated_confidence": 0.9, "surrogates": {"llama": {"A": 0.09999999999999999, "B": 0.09999999999999999, "C": 0.7000000000000001, "D": 0.09999999999999999}}, "stamp": {"form": "generated, options", "model": "main", "prompt": "5312b4e67331", "surrogate llama": "HuggingFaceTB/SmolLM2-135M-Instruct", "surrogate prompt": "d1c7bcc1216a"}}, "question": {"text": "Labelled?", "options": {"A": "Oxygen", "B": "Nitrogen", "C": "Carbon dioxide", "D": "Helium"}, "context": null}, "threshold": 1.0}');
INSERT INTO "decisions" VALUES(2,'7c58e3bc12c646bebaec2ad0c642b21e',1.79822673820513367652e+09,'',0,0,0,1,'main','{"decision": {"id": "7c58e3bc12c646bebaec2ad0c642b21e", "model": "main", "answer": "C", "answer_text": "[not stored]", "confidence": 0.8200000000000001, "abstain": true, "reason": "low_confidence", "threshold": 1.0, "method": "mixture", "alpha": 0.4, "signals": {"linguistic": 0.9, "surrogate": 0.7000000000000001, "surrogates": {"llama": {"A": 0.09999999999999999, "B": 0.09999999999999999, "C": 0.7000000000000001, "D": 0.09999999999999999}}, "opinions": {}, "samples": []}, "degraded": [], "guarantee": null, "metadata": null}, "record": {"id": "64251f9bb0c5354d5baaa0c0", "answer": "C", "stated_confidence": 0.9, "surrogates": {"llama": {"A": 0.09999999999999999, "B": 0.09999999999999999, "C": 0.7000000000000001, "D": 0.09999999999999999}}, "stamp": {"form": "generated, options", "model": "main", "prompt": "5312b4e67331", "surrogate llama": "HuggingFaceTB/SmolLM2-135M-Instruct", "surrogate prompt": "d1c7bcc1216a"}, "opinions": {}, "samples": [], "degraded": []}, "question": {"text": "", "options": {"A": "Option A", "B": "Option B", "C": "Option C", "D": "Option D"}, "context": null}, "threshold": 1.0}','{"decision": {"id": "7c58e3bc12c646bebaec2ad0c642b21e", "model": "main", "answer": "C", "answer_text": "Carbon dioxide", "confidence": 0.8200000000000001, "abstain": true, "reason": "low_confidence", "threshold": 1.0, "method": "mixture", "alpha": 0.4, "signals": {"linguistic": 0.9, "surrogate": 0.7000000000000001, "surrogates": {"llama": {"A": 0.09999999999999999, "B": 0.09999999999999999, "C": 0.7000000000000001, "D": 0.09999999999999999}}, "opinions": {}, "samples": []}, "degraded": [], "guarantee": null, "metadata": null}, "record": {"id": "64251f9bb0c5354d5baaa0c0", "answer": "C", "stated_confidence": 0.9, "surrogates": {"llama": {"A": 0.09999999999999999, "B": 0.09999999999999999, "C": 0.7000000000000001, "D": 0.09999999999999999}}, "stamp": {"form": "generated, options", "model": "main", "prompt": "5312b4e67331", "surrogate llama": "HuggingFaceTB/SmolLM2-135M-Instruct", "surrogate prompt": "d1c7bcc1216a"}}, "question": {"text": "Waiting?", "options": {"A": "Oxygen", "B": "Nitrogen", "C": "Carbon dioxide", "D": "Helium"}, "context": null}, "threshold": 1.0}');
CREATE TABLE deliveries (
	decision INTEGER NOT NULL, 
	event TEXT NOT NULL, 
	destination TEXT NOT NULL, 
	dead BOOLEAN NOT NULL, 
	attempts INTEGER NOT NULL, 
	due_at DOUBLE NOT NULL, 
	last_error TEXT, 
	PRIMARY KEY (decision, event, destination), 
	FOREIGN KEY(decision) REFERENCES decisions (seq) ON DELETE CASCADE
);
CREATE TABLE idempotency_keys (
	decision INTEGER, 
	caller TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	item INTEGER NOT NULL, 
	body_hash TEXT NOT NULL, 
	token TEXT NOT NULL, 
	reserved_until DOUBLE NOT NULL, 
	PRIMARY KEY (caller, "key", item), 
	FOREIGN KEY(decision) REFERENCES decisions (seq) ON DELETE CASCADE
);
INSERT INTO "idempotency_keys" VALUES(1,'','k',0,'4136c8ccac4e123974d290d0014bdd04f5eb1d9142ff051aa2a639c4d2d2193d','bbb6232090ba8902efdf9d0d4c10aa14df8aa7f0038c5abec2fe9ff7cff483a1',1.79822679865880823138e+09);
CREATE TABLE reviews (
	decision INTEGER NOT NULL, 
	created_at DOUBLE NOT NULL, 
	state TEXT NOT NULL, 
	outage BOOLEAN NOT NULL, 
	leased_until DOUBLE NOT NULL, 
	model TEXT, 
	lease TEXT, 
	leased_by TEXT, 
	PRIMARY KEY (decision), 
	FOREIGN KEY(decision) REFERENCES decisions (seq) ON DELETE CASCADE
);
INSERT INTO "reviews" VALUES(1,1.79822673814485573763e+09,'labelled',0,1.79822733816732883453e+09,'main','-IN7YJEvIhr3jyTXjy1N3s9T','reviewer');
INSERT INTO "reviews" VALUES(2,1.79822673820513367652e+09,'pending',0,0.0,'main',NULL,NULL);
CREATE TABLE verdicts (
	decision INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	created_at DOUBLE NOT NULL, 
	given_by TEXT NOT NULL, 
	role TEXT NOT NULL, 
	correct BOOLEAN NOT NULL, 
	gold TEXT, 
	correction TEXT, 
	PRIMARY KEY (decision, number), 
	FOREIGN KEY(decision) REFERENCES decisions (seq) ON DELETE CASCADE
);
INSERT INTO "verdicts" VALUES(1,1,1.79822673818645906444e+09,'reviewer','reviewer',0,'B',NULL);
CREATE INDEX decisions_to_expire ON decisions (expires, created_at);
CREATE INDEX decisions_with_text ON decisions (has_text, created_at);
CREATE INDEX decisions_audited ON decisions (audit, model, seq);
CREATE INDEX reviews_in_order ON reviews (state, outage, decision);
CREATE INDEX reviews_by_model ON reviews (state, model, outage, decision);
CREATE INDEX deliveries_due ON deliveries (dead, destination, due_at);
CREATE INDEX ix_idempotency_keys_decision ON idempotency_keys (decision);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('decisions',2);
COMMIT;
