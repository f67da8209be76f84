-- The store itself.

-- Its one row holds a hash of the SQL that these tables were last compared with.
CREATE TABLE store_layout (hash TEXT PRIMARY KEY);
