// SPDX-License-Identifier: GPL-2.0-only
import { createRequire } from 'node:module';

// The packages are in the download cache, which only require() finds, through NODE_PATH.
const { configs } = createRequire(import.meta.url)('@eslint/js');

export default [configs.recommended, {
	rules: {
		// The type checker knows the browser's names.
		'no-undef': 'off',
		'no-restricted-properties': ['error',
			...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({
				property, message: 'Names in a trace must stay text: use el().',
			})),
		],
		'no-eval': 'error',
		'no-shadow': 'error',
		'no-var': 'error',
		'prefer-const': 'error',
		eqeqeq: 'error',
		'max-lines': ['error', 400],
		'max-lines-per-function': ['error', 60],
		indent: ['error', 'tab'],
		'max-len': ['error', { code: 110, tabWidth: 4 }],
		quotes: ['error', 'single'],
		semi: 'error',
	},
}];
