SELECT table_name, checksum FROM checksums NOT INDEXED LIMIT ?1;
