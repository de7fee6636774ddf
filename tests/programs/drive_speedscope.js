// Opens a file in the real speedscope, and prints what it then holds: a line for each stretch of
// time, with the thread, the stack and the seconds at which it began and ended.
// Usage: node drive_speedscope.js FILE, with NODE_PATH at the viewers' node_modules.
'use strict';

const fs = require('fs');
const { chromium } = require('playwright-core');

function printStretches(saved) {
	for (const profile of saved.profiles) {
		const stack = [];
		let time = profile.startValue;
		for (const event of profile.events) {
			if (stack.length && event.at > time)
				console.log(
					[profile.name, stack.join(';'), time.toFixed(4), event.at.toFixed(4)].join(
						'|'));
			time = event.at;
			if (event.type === 'O')
				stack.push(saved.shared.frames[event.frame].name);
			else
				stack.pop();
		}
	}
}

async function main() {
	const browser = await chromium.launch({
		executablePath: '/usr/bin/chromium',
		ignoreDefaultArgs: ['--headless=old'],
		args: ['--headless', '--host-resolver-rules=MAP * ~NOTFOUND'],
	});
	try {
		const page = await browser.newPage();
		page.setDefaultTimeout(120000);
		await page.goto(`file://${require.resolve('speedscope/dist/release/index.html')}`);
		await page.setInputFiles('input[type=file]', process.argv[2]);
		await page.getByText('Left Heavy').waitFor();
		const [download] =
			await Promise.all([page.waitForEvent('download'), page.getByText('Export').click()]);
		printStretches(JSON.parse(fs.readFileSync(await download.path(), 'utf8')));
	} finally {
		await browser.close();
	}
}

main();
