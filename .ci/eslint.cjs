const { configs } = require("@eslint/js");
const { browser } = require("globals");

module.exports = [configs.recommended, { files: ["**/*.js"], languageOptions: { globals: browser } }];
