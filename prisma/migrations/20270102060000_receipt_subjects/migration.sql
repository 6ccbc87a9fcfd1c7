-- A receipt can outlast the audit rows that tie its user's subject to their visitor id.
CREATE INDEX "dispatches_subject_digest_idx" ON "dispatches"("subject_digest") WHERE "subject_digest" IS NOT NULL;
