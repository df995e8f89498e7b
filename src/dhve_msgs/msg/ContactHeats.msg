# All of one user's contacts. An empty message follows the last contact.

StreamHeader header
ContactHeat[<=8] contacts
