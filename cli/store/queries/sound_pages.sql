SELECT quick_check = 'ok' FROM pragma_quick_check(?1);
