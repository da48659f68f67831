group: example.com
kinds: [Database, Backup, Queue, Route, Monitor, Bucket]
