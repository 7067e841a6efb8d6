import tseslint from 'typescript-eslint';

export default tseslint.config(...tseslint.configs.recommendedTypeChecked, {
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    eqeqeq: 'error',
    // Source text and program output must never become markup.
    'no-restricted-properties': [
      'error',
      { property: 'innerHTML' },
      { property: 'outerHTML' },
      { property: 'insertAdjacentHTML' },
    ],
  },
});
