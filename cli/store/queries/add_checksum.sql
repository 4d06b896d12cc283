INSERT INTO checksums VALUES (?1, ?2);
