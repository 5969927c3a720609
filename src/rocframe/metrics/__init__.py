"""What is measured, with one method in each file. A higher score always means positive here."""
